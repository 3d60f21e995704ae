#include "probes/tcp/peer_figures.h"

#include "base/macros.h"
#include "record/record.h"

#define MOST 0x1p62

static void copy_flag(struct fields *fields, const char *key, json_t *to)
{
    const json_t *value = json_at(fields->object, key);
    if (json_is_boolean(value))
        json_put_flag(to, key, json_is_true(value));
    else if (value && !fields->bad)
        fields->bad = key;
}

static void copy_metric(struct fields *fields, const struct metric *metric, json_t *to)
{
    const json_t *value = json_at(fields->object, metric->key);
    bool is_label = metric->traits & TRAIT_TEXT;
    bool in_range = json_number_value(value) >= 0 && json_number_value(value) <= MOST;
    if (is_label && json_is_string(value) && json_string_length(value) < 32)
        json_put_text(to, metric->key, json_string_value(value));
    else if (!is_label && json_is_integer(value) && in_range)
        json_put_count(to, metric->key, json_integer_value(value));
    else if (!is_label && json_is_real(value) && in_range)
        json_put_number(to, metric->key, json_real_value(value));
    else if (value && !fields->bad)
        fields->bad = metric->key;
}

static void copy_metrics(struct fields *fields, json_t *to)
{
    for (const struct metric *metric = metric_table; metric < metric_table + METRICS; metric++)
        if (metric->probes & IN_TCP && metric->probes != EVERY_PROBE)
            copy_metric(fields, metric, to);
}

static void copy_options(struct fields *fields, const json_t *from, json_t *to)
{
    static const enum key flags[] = {KEY_WINDOW_SCALING, KEY_SACK, METRIC_TIMESTAMPS, KEY_ECN};
    struct fields options = {from, fields->bad};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        copy_flag(&options, key_path(flags[i]), to);
    copy_metric(&options, &metric_table[METRIC_MSS_BYTES], to);
    fields->bad = options.bad;
}

static void copy_handshake(struct fields *fields, enum key end, json_t *figures)
{
    const json_t *offered = record_get(record_get(fields->object, end), KEY_OFFERED);
    const json_t *negotiated = record_get(record_get(fields->object, end), KEY_NEGOTIATED);
    if (!offered || !negotiated)
        return;
    json_t *host = record_object(figures, end);
    copy_options(fields, offered, record_object(host, KEY_OFFERED));
    copy_options(fields, negotiated, record_object(host, KEY_NEGOTIATED));
}

json_t *peer_figures(struct fields *fields, size_t most_streams)
{
    static const char *const flags[] = {"settled", "sender.scaling_off", "receiver.scaling_off",
                                        "receiver.autotuning_off"};
    static const enum key numbers[] = {KEY_SENDER_QUEUE_DROPS, KEY_RECEIVER_INTERFACE_DROPS,
                                       KEY_SENDER_INTERRUPT_RATIO, KEY_RECEIVER_INTERRUPT_RATIO,
                                       KEY_ZERO_WINDOW_S};
    json_t *figures = json_object();
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        copy_metric(fields, &(struct metric){.key = key_path(numbers[i])}, figures);
    copy_metrics(fields, figures);
    /* A policer's, which are too seldom there to be columns of the flat formats. */
    copy_metric(fields, &metric_table[METRIC_CAPACITY_BPS], figures);
    copy_metric(fields, &metric_table[METRIC_BUCKET_BYTES], figures);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        copy_flag(fields, flags[i], figures);
    copy_handshake(fields, KEY_SENDER, figures);
    copy_handshake(fields, KEY_RECEIVER, figures);
    if (!record_get(fields->object, METRIC_STREAMS))
        return figures;
    const json_t *streams = field_array(fields, "streams", most_streams);
    for (size_t i = 0; i < json_array_size(streams); i++) {
        struct fields stream = {.object = json_array_get(streams, i)};
        copy_metrics(&stream, record_append(figures, METRIC_STREAMS));
        fields->bad = fields->bad ? fields->bad : stream.bad;
    }
    return figures;
}

json_t *peer_row(struct fields *fields)
{
    static const struct metric rest[] = {
        {.key = "bytes"},        {.key = "throughput_bps"}, {.key = "rtt_median_s"},
        {.key = "rtt_spread_s"}, {.key = "retransmits"},    {.key = "cwnd_bytes"},
    };
    json_t *row = json_object();
    double start = field_number(fields, "start_s", 0, 1e9);
    record_set(row, KEY_START_S, start);
    record_set(row, KEY_END_S, field_number(fields, "end_s", start, 1e9));
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        copy_metric(fields, &rest[i], row);
    return row;
}
