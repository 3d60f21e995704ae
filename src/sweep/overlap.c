#include "sweep/overlap.h"

#include "record/record.h"

struct span {
    double from, to;
};

static struct span common_span(const json_t *pairs, enum direction way)
{
    struct span span = {-INFINITY, INFINITY};
    json_each (i, pair, pairs) {
        const json_t *figures = record_figures(pair, way);
        const json_t *rows = record_get(figures, KEY_INTERVALS);
        double start = record_number(pair, KEY_START_S);
        double end = record_number(json_array_get(rows, json_array_size(rows) - 1), KEY_END_S);
        double warm =
            record_number(figures, METRIC_DURATION_S) - record_number(figures, METRIC_MEASURED_S);
        if (isnan(start + end))
            return (struct span){0, 0};
        span.from = fmax(span.from, start + fmax(warm, 0));
        span.to = fmin(span.to, start + end);
    }
    return span;
}

static double mean_rate(const json_t *rows, double start, struct span span)
{
    double bits = 0;
    json_each (i, row, rows) {
        double inside = fmin(start + record_number(row, KEY_END_S), span.to) -
                        fmax(start + record_number(row, KEY_START_S), span.from);
        if (inside > 0)
            bits += inside * record_number(row, METRIC_THROUGHPUT_BPS);
    }
    return bits / (span.to - span.from);
}

static void add_count(json_t *whole, const json_t *part, enum key key)
{
    double sum = fmax(record_number(whole, key), 0) + record_number(part, key);
    if (sum >= 0 && sum < 0x1p62)
        record_set_count(whole, key, (int64_t)sum);
}

static bool join_direction(json_t *record, json_t *pairs, enum direction way)
{
    static const enum key counts[] = {METRIC_BYTES, METRIC_RETRANSMITS, METRIC_CONGESTION_EVENTS,
                                      METRIC_SENT, METRIC_LOST};
    static const enum key worst[] = {METRIC_DURATION_S, METRIC_LOADED_LOSS_RATIO,
                                     METRIC_SENDER_CPU_RATIO, METRIC_RECEIVER_CPU_RATIO};
    /* Of the first pair alone, because they are held against its idle RTT. */
    static const enum key delays[] = {METRIC_LOADED_RTT_S, METRIC_RTT_MEAN_S};
    struct span span = common_span(pairs, way);
    if (!(span.from < span.to))
        return false;
    json_t *whole = record_make_figures(record, way);
    double sum = 0;
    json_each (i, pair, pairs) {
        json_t *part = record_figures(pair, way);
        double rate =
            mean_rate(record_get(part, KEY_INTERVALS), record_number(pair, KEY_START_S), span);
        record_set(part, KEY_OVERLAP_BPS, rate);
        sum += rate;
        for (size_t k = 0; k < COUNT_OF(counts); k++)
            add_count(whole, part, counts[k]);
        for (size_t k = 0; k < COUNT_OF(worst); k++)
            record_set(whole, worst[k],
                       fmax(record_number(whole, worst[k]), record_number(part, worst[k])));
        for (size_t k = 0; i == 0 && k < COUNT_OF(delays); k++)
            record_set(whole, delays[k], record_number(part, delays[k]));
        if (record_flag(part, METRIC_LOWER_BOUND))
            record_set_flag(whole, METRIC_LOWER_BOUND, true);
    }
    record_set(whole, METRIC_THROUGHPUT_BPS, sum);
    record_set(whole, METRIC_MEASURED_S, span.to - span.from);
    record_set(whole, METRIC_LOSS_RATIO,
               record_number(whole, METRIC_LOST) / record_number(whole, METRIC_SENT));
    return true;
}

static void take_outcome(json_t *record, const json_t *pair, size_t index, struct failure *failure)
{
    enum cause cause = cause_from_code(record_text(pair, KEY_ERROR_CODE));
    if (record_status(pair) != SONDE_OK)
        failure_set(failure, cause ? cause : CAUSE_FAR_END, "pair %zu: %s", index + 1,
                    record_text_or(pair, KEY_ERROR_MESSAGE, "no result"));
    json_each (i, finding, record_get(pair, KEY_FINDINGS))
        json_object_update(record_append(record, KEY_FINDINGS), finding);
    record_set(
        record, METRIC_ELAPSED_S,
        fmax(record_number(record, METRIC_ELAPSED_S), record_number(pair, METRIC_ELAPSED_S)));
}

json_t *join_pairs(const char *probe, json_t *pairs)
{
    static const enum key shared[] = {KEY_OPTIONS, KEY_LABELS, KEY_RTT};
    json_t *record = record_new(probe);
    const json_t *first = json_array_get(pairs, 0);
    struct failure failure = {0};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (record_get(first, shared[i]))
            record_set_json(record, shared[i], json_deep_copy(record_get(first, shared[i])));
    for (size_t i = 0; i < json_array_size(pairs); i++)
        take_outcome(record, json_array_get(pairs, i), i, &failure);
    for (enum direction way = FORWARD; way < DIRECTIONS && !has_failed(&failure); way++)
        if (record_figures(first, way) && !join_direction(record, pairs, way))
            failure_set(&failure, CAUSE_NO_DATA,
                        "the pairs never ran together after slow start; give a longer -t");
    record_set_outcome(record, &failure);
    record_set_json(record, KEY_PAIRS, json_incref(pairs));
    return record;
}
