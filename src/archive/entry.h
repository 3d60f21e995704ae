/* A record taken apart for the archive's tables, in one block of memory. An import holds thousands
 * at once, which as trees of JSON would not stay in the processor's cache. */
#pragma once

#include "archive/archive.h"

/* The columns of the table "samples" after its flags, in the order of archive_metric. */
#define METRIC_COLUMNS                                                                             \
    "route, value, throughput_bps, available_bps, capacity_bps, cross_bps, loss_ratio, jitter_s, " \
    "loaded_rtt_s, mtu_bytes, hop_count, rtt_min_s, rtt_median_s, rtt_p95_s, rtt_loss_ratio"
enum { COLUMN_ROUTE, METRIC_COLUMN_COUNT = 15 };

struct entry_sample {
    bool is_there;
    unsigned flags;
    uint32_t metrics;                   /* a bit for each that it has */
    double values[METRIC_COLUMN_COUNT]; /* the route's is NAN */
    const char *hops;
    int64_t source_port; /* of the trace; 0 if unknown */
};

struct entry {
    nanos time;
    int64_t digest;
    const char *json, *source, *target, *probe, *options, *family; /* "" if absent */
    struct entry_sample samples[DIRECTIONS];
    char texts[];
};

/* Takes archive_add's arguments. For free(); NULL after a failure. */
struct entry *entry_new(const json_t *record, const char *text, struct failure *failure);

bool archive_add_entry(struct archive *archive, const struct entry *entry, bool *is_new);
