/* Both directions of a TCP test at one end, whatever protocol set it up: their streams, samples,
 * rows and place in the record. */
#pragma once

#include "probes/intervals.h"
#include "probes/tcp/flow.h"
#include "probes/tcp/loaded_latency.h"

/* One direction of the test. */
struct way {
    enum direction direction;
    bool measured;
    size_t first_link;
    struct flow flow;
    uint64_t counted; /* bytes that the session has been told of */
    json_t *figures;  /* this end's, then the sender's over the receiver's */
    json_t *rows;     /* holds "intervals" */
    struct intervals intervals;
};

struct transfer {
    struct session *session;
    const struct tcp_options *options;
    struct way out, in;             /* this end sends, and receives */
    size_t ways, links;             /* how many are measured, and their streams together */
    struct loaded_latency *latency; /* or NULL */
    struct disk *disk;              /* of a test in one direction, or NULL; the caller's */
    int broken;                     /* the errno of a stream */
    nanos broken_at;
};

/* The forward direction has the first links. transfer_finish is safe after a failure. */
bool transfer_init(struct transfer *transfer, struct session *session,
                   const struct tcp_options *options);

/* A link_preparer whose context is the transfer. */
bool transfer_tune_link(struct session *session, int fd, size_t index, void *context);

/* `fds` has every link. They stay the caller's. */
bool transfer_start(struct transfer *transfer, const int *fds);

/* When a direction next wants a sample, on the monotonic clock. */
nanos transfer_due(const struct transfer *transfer);

/* Takes a sample if one is due, and fails the session if the streams have broken or stalled.
 * Returns an interval's row if one has ended, or NULL. */
json_t *transfer_sample(struct transfer *transfer, struct way *way);

/* Tells the session of the bytes up to the latest sample. */
void transfer_count(struct transfer *transfer, struct way *way);

/* Reports a row and keeps it for the record. Takes over `row`, which may be NULL. */
void transfer_add_row(struct transfer *transfer, struct way *way, json_t *row);

/* Adds the directions' figures, with their diagnosis, to `record` unless it is NULL, and frees
 * everything. The flows must have been finished. */
void transfer_finish(struct transfer *transfer, json_t *record);
