#include "probe/intervals.h"

#include "base/macros.h"

#include <math.h>

static double length_of(const json_t *row)
{
    return record_number(row, "end_s") - record_number(row, "start_s");
}

/* Quantiles cannot be joined exactly: they become means over time. */
void intervals_join(json_t *row, const json_t *next)
{
    static const char *const counts[] = {"bytes", "retransmits", "received", "missing"};
    static const char *const means[] = {"throughput_bps", "rtt_median_s", "rtt_spread_s",
                                        "jitter_s"};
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
    record_set(row, "end_s", record_number(next, "end_s"));
    record_set(row, "cwnd_bytes", record_number(next, "cwnd_bytes"));
}

void intervals_add(struct intervals *intervals, json_t *figures, json_t *row)
{
    if (!record_get(figures, "intervals"))
        record_set_json(figures, "intervals", json_array());
    json_t *rows = record_get(figures, "intervals");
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
