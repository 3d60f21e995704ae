#include "sweep/overlap.h"

#include "record/record.h"

struct span {
    double from, to;
};

static struct span common_span(const json_t *pairs, const char *way)
{
    struct span span = {-INFINITY, INFINITY};
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const json_t *figures = record_get(pair, way);
        const json_t *rows = record_get(figures, "intervals");
        double start = record_number(pair, "start_s");
        double end = record_number(json_array_get(rows, json_array_size(rows) - 1), "end_s");
        double warm = record_number(figures, "duration_s") - record_number(figures, "measured_s");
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
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double inside = fmin(start + record_number(row, "end_s"), span.to) -
                        fmax(start + record_number(row, "start_s"), span.from);
        if (inside > 0)
            bits += inside * record_number(row, "throughput_bps");
    }
    return bits / (span.to - span.from);
}

static void add_count(json_t *whole, const json_t *part, const char *key)
{
    double sum = fmax(record_number(whole, key), 0) + record_number(part, key);
    if (sum >= 0 && sum < 0x1p62)
        record_set_count(whole, key, (int64_t)sum);
}

static bool join_direction(json_t *record, json_t *pairs, const char *way)
{
    static const char *const counts[] = {"bytes", "retransmits", "congestion_events", "sent",
                                         "lost"};
    static const char *const worst[] = {"duration_s", "loaded_loss_ratio", "sender.cpu_ratio",
                                        "receiver.cpu_ratio"};
    /* Of the first pair alone, because they are held against its idle RTT. */
    static const char *const delays[] = {"loaded_rtt_s", "rtt_mean_s"};
    struct span span = common_span(pairs, way);
    if (!(span.from < span.to))
        return false;
    json_t *whole = record_object(record, way);
    double sum = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        json_t *part = record_get(pair, way);
        double rate =
            mean_rate(record_get(part, "intervals"), record_number(pair, "start_s"), span);
        record_set(part, "overlap_bps", rate);
        sum += rate;
        for (size_t k = 0; k < COUNT_OF(counts); k++)
            add_count(whole, part, counts[k]);
        for (size_t k = 0; k < COUNT_OF(worst); k++)
            record_set(whole, worst[k],
                       fmax(record_number(whole, worst[k]), record_number(part, worst[k])));
        for (size_t k = 0; i == 0 && k < COUNT_OF(delays); k++)
            record_set(whole, delays[k], record_number(part, delays[k]));
        if (record_flag(part, "lower_bound"))
            record_set_flag(whole, "lower_bound", true);
    }
    record_set(whole, "throughput_bps", sum);
    record_set(whole, "measured_s", span.to - span.from);
    record_set(whole, "loss_ratio", record_number(whole, "lost") / record_number(whole, "sent"));
    return true;
}

static void take_outcome(json_t *record, const json_t *pair, size_t index, struct failure *failure)
{
    const char *code = record_text(pair, "error.code");
    const char *message = record_text(pair, "error.message");
    enum cause cause = code ? cause_from_code(code) : CAUSE_NONE;
    if (record_status(pair) != SONDE_OK)
        failure_set(failure, cause ? cause : CAUSE_FAR_END, "pair %zu: %s", index + 1,
                    message ? message : "no result");
    const json_t *findings = record_get(pair, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        json_object_update(record_append(record, "findings"), json_array_get(findings, i));
    record_set(record, "elapsed_s",
               fmax(record_number(record, "elapsed_s"), record_number(pair, "elapsed_s")));
}

json_t *join_pairs(const char *probe, json_t *pairs)
{
    static const char *const shared[] = {"options", "labels", "rtt"};
    json_t *record = record_new(probe);
    const json_t *first = json_array_get(pairs, 0);
    struct failure failure = {0};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (record_get(first, shared[i]))
            record_set_json(record, shared[i], json_deep_copy(record_get(first, shared[i])));
    for (size_t i = 0; i < json_array_size(pairs); i++)
        take_outcome(record, json_array_get(pairs, i), i, &failure);
    for (enum direction way = FORWARD; way < DIRECTIONS && !has_failed(&failure); way++)
        if (record_get(first, direction_name(way)) &&
            !join_direction(record, pairs, direction_name(way)))
            failure_set(&failure, CAUSE_NO_DATA,
                        "the pairs never ran together after slow start; give a longer -t");
    record_set_outcome(record, &failure);
    record_set_json(record, "pairs", json_incref(pairs));
    return record;
}
