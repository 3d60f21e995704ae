/* The whole way from packets and exported records to finished flows, and a tally of the input. */
#pragma once

#include "base/failure.h"
#include "flow/connections.h"
#include "flow/overlap.h"
#include "flow/transfers.h"

struct analysis_plan {
    int64_t max_flows, min_bytes;
    nanos idle; /* 0 for the default */
    nanos merge_window;
    bool by_connection;   /* do not merge streams */
    bool is_sampled;      /* the user knows so of an export that does not say */
    const char *filter;   /* BPF, for captures */
    const char *encoding; /* of exports in text, or NULL */
};

struct tally {
    int64_t packets, unreadable, pieces;
    int64_t kernel_drops, in_earlier_file;
    int64_t shown, hidden;
};

struct analysis {
    struct analysis_plan plan;
    struct connections connections;
    struct transfers transfers;
    struct overlap overlap;
    struct tally tally;
    flow_sink *sink;
    void (*heartbeat)(void *context); /* unless NULL, called often during a capture */
    void *context;
};

/* analysis_free is safe after a failure. */
bool analysis_init(struct analysis *analysis, const struct analysis_plan *plan, flow_sink *sink,
                   void *context);

/* For a live capture, whose flows have to end when no packet comes. */
void analysis_tick(struct analysis *analysis, nanos now);

/* Hands over everything that is still open. */
void analysis_flush(struct analysis *analysis);
void analysis_free(struct analysis *analysis);

int64_t analysis_evicted(const struct analysis *analysis);
bool analysis_ran_out_of_memory(const struct analysis *analysis);
