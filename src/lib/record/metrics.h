/* Every key of a record has an enumerator, so that a typing error does not compile. The metrics in
 * metrics.def come first, and the other keys in keys.def after them. */
#pragma once

#include "base/json.h"
#include "base/units.h"

enum key {
#define METRIC(name, ...) METRIC_##name,
#include "record/metrics.def"
#undef METRIC
    METRICS,
#define KEY(name, path) KEY_##name,
#include "record/keys.def"
#undef KEY
    KEYS,
};

enum probe_set {
    IN_ABW = 1 << 0,
    IN_CHECK = 1 << 1,
    IN_EXEC = 1 << 2,
    IN_FLOW = 1 << 3,
    IN_HOST = 1 << 4,
    IN_MTU = 1 << 5,
    IN_RTT = 1 << 6,
    IN_TCP = 1 << 7,
    IN_TRACE = 1 << 8,
    IN_UDP = 1 << 9,
    EVERY_PROBE = 0xffff,
};

enum metric_trait {
    TRAIT_TEXT = 1 << 0,      /* a string, such as "limited_by" */
    TRAIT_OF_RECORD = 1 << 1, /* of neither direction: the key is a path from the record's root */
    TRAIT_AVERAGED = 1 << 2,  /* repeated samples also carry a moving average, under "average" */
    TRAIT_ARCHIVED = 1 << 3,  /* the archive lists it among the metrics of a series */
    TRAIT_ALARMED = 1 << 4,   /* a lasting change for the worse raises an alarm */
    /* It is only a lower bound when a host limited the transfer, or the trains, or the trains so
     * much that they built no queue. */
    TRAIT_THROUGHPUT_BOUND = 1 << 5,
    TRAIT_CAPACITY_BOUND = 1 << 6,
    TRAIT_AVAILABLE_BOUND = 1 << 7,
};

struct metric {
    const char *key;
    unsigned probes, traits;
    const char *title, *help;
};

extern const struct metric metric_table[METRICS];

const char *key_path(enum key key);

/* NULL if no metric has this key. */
const struct metric *metric_find(const char *key);

/* The metrics with any of these traits, in the table's order; NULL past the last. */
const struct metric *metric_with(unsigned traits, size_t index);

/* Whether the path may well allow more than this direction's figure. `metric` may be NULL. */
bool metric_is_lower_bound(const struct metric *metric, const json_t *figures);
