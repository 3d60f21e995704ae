#include "record/record.h"

#include <assert.h>
#include <string.h>

const struct metric metric_table[METRICS] = {
#define METRIC(name, key, probes, traits, title, help) {key, probes, traits, title, help},
#include "record/metrics.def"
};

const char *key_path(enum key key)
{
    static const char *const paths[KEYS] = {
#define KEY(name, path) [KEY_##name] = (path),
#include "record/keys.def"
    };
    assert(key < KEYS && key != METRICS);
    return key < METRICS ? metric_table[key].key : paths[key];
}

const struct metric *metric_find(const char *key)
{
    for (const struct metric *metric = metric_table; metric < metric_table + METRICS; metric++)
        if (strcmp(metric->key, key) == 0)
            return metric;
    return NULL;
}

const struct metric *metric_with(unsigned traits, size_t index)
{
    for (const struct metric *metric = metric_table; metric < metric_table + METRICS; metric++)
        if (metric->traits & traits && index-- == 0)
            return metric;
    return NULL;
}

/* "lower_bound" is about the rate that a probe measures, which in a check is the throughput. The
 * checks of release 0.1 also set it for a limited capacity, or left it after ruling the host out.
 */
bool metric_is_lower_bound(const struct metric *metric, const json_t *figures)
{
    unsigned traits = metric ? metric->traits : 0;
    bool flagged = record_flag(figures, METRIC_LOWER_BOUND);
    bool of_capacity = record_flag(figures, METRIC_CAPACITY_LOWER_BOUND);
    if (traits & TRAIT_THROUGHPUT_BOUND && record_get(figures, METRIC_LIMITED_BY))
        return flagged && (record_text_is(figures, METRIC_LIMITED_BY, "sender") ||
                           record_text_is(figures, METRIC_LIMITED_BY, "receiver"));
    if (traits & TRAIT_THROUGHPUT_BOUND)
        return flagged && !of_capacity;
    of_capacity |= flagged && !record_get(figures, METRIC_THROUGHPUT_BPS);
    if (traits & TRAIT_AVAILABLE_BOUND)
        return of_capacity && !record_get(figures, METRIC_AVAILABLE_HIGH_BPS);
    return traits & TRAIT_CAPACITY_BOUND && of_capacity;
}
