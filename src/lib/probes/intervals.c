#include "probes/intervals.h"

#include "base/macros.h"

#include <math.h>

static double length_of(const json_t *row)
{
    return record_number(row, KEY_END_S) - record_number(row, KEY_START_S);
}

/* Quantiles cannot be joined exactly: they become means over time. */
void intervals_join(json_t *row, const json_t *next)
{
    static const enum key counts[] = {METRIC_BYTES, METRIC_RETRANSMITS, METRIC_RECEIVED,
                                      KEY_MISSING};
    static const enum key means[] = {METRIC_THROUGHPUT_BPS, KEY_RTT_MEDIAN_S, KEY_RTT_SPREAD_S,
                                     METRIC_JITTER_S};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double sum = record_number(row, counts[i]) + record_number(next, counts[i]);
        if (sum < 0x1p62)
            record_set_count(row, counts[i], (int64_t)sum);
    }
    double weight = length_of(next) / (length_of(row) + length_of(next));
    for (size_t i = 0; i < COUNT_OF(means); i++) {
        double first = record_number(row, means[i]), second = record_number(next, means[i]);
        record_set(row, means[i], isnan(first) ? second : first + weight * (second - first));
    }
    record_set(row, KEY_END_S, record_number(next, KEY_END_S));
    record_set(row, METRIC_CWND_BYTES, record_number(next, METRIC_CWND_BYTES));
}

void intervals_add(struct intervals *intervals, json_t *figures, json_t *row)
{
    if (!record_get(figures, KEY_INTERVALS))
        record_set_json(figures, KEY_INTERVALS, json_array());
    json_t *rows = record_get(figures, KEY_INTERVALS);
    size_t count = json_array_size(rows);
    if (count && intervals->in_last_row < (size_t)1 << intervals->doublings) {
        intervals_join(json_array_get(rows, count - 1), row);
        json_decref(row);
        intervals->in_last_row++;
        return;
    }
    if (count == INTERVALS_KEPT) {
        for (size_t i = 0; i < count / 2; i++) {
            intervals_join(json_array_get(rows, i), json_array_get(rows, i + 1));
            json_array_remove(rows, i + 1);
        }
        intervals->doublings++;
    }
    json_array_append_new(rows, row);
    intervals->in_last_row = 1;
}
