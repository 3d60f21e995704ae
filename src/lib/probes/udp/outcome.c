#include "probes/udp/outcome.h"

json_t *udp_outcome_add_interval(struct udp_outcome *outcome, const struct udp_plan *plan,
                                 const struct udp_interval *interval)
{
    double bits = 8 * (double)plan->length * (double)interval->received;
    json_t *row = json_object();
    record_set(row, KEY_START_S, nanos_to_seconds(interval->start));
    record_set(row, KEY_END_S, nanos_to_seconds(interval->end));
    record_set(row, METRIC_THROUGHPUT_BPS,
               bits / nanos_to_seconds(interval->end - interval->start));
    record_set_count(row, METRIC_RECEIVED, interval->received);
    record_set_count(row, KEY_MISSING, interval->missing);
    record_set(row, METRIC_JITTER_S, interval->jitter_s);
    if (!outcome->rows)
        outcome->rows = json_object();
    intervals_add(&outcome->intervals, outcome->rows, json_deep_copy(row));
    return row;
}

static void record_rates(const struct udp_outcome *outcome, const struct udp_plan *plan, json_t *to)
{
    const struct udp_figures *figures = &outcome->figures;
    double bits = 8 * (double)plan->length;
    double sending_s = outcome->is_complete ? nanos_to_seconds(outcome->sent.duration) : NAN;
    /* A queue spreads the arrivals over longer than the sending took. One datagram cannot show
     * that, and would pass any link at the offered rate. */
    if (figures->received != 1)
        record_set(to, METRIC_THROUGHPUT_BPS,
                   bits * (double)figures->received / fmax(sending_s, figures->span_s));
    if (figures->sent > 1)
        record_set(to, METRIC_SENT_BPS, bits * (double)figures->sent / sending_s);
    if (plan->rate_bps > 0)
        record_set(to, METRIC_OFFERED_BPS, plan->rate_bps * (double)plan->streams);
    record_set(to, METRIC_BYTES, (double)plan->length * (double)figures->received);
}

static void record_counts(const struct udp_figures *figures, json_t *to)
{
    record_set_count(to, METRIC_SENT, (int64_t)figures->sent);
    record_set_count(to, METRIC_RECEIVED, (int64_t)figures->received);
    record_set_count(to, METRIC_LOST, (int64_t)figures->lost);
    record_set_count(to, METRIC_HOST_DROPPED, (int64_t)figures->host_dropped);
    if (figures->drops_at_least)
        record_set_flag(to, METRIC_HOST_DROPPED_AT_LEAST, true);
    record_set(to, METRIC_LOSS_RATIO, (double)figures->lost / (double)figures->sent);
    record_set_count(to, METRIC_LOSS_BURSTS, (int64_t)figures->bursts);
    record_set_count(to, METRIC_LONGEST_LOSS_BURST, (int64_t)figures->longest_burst);
    record_set_count(to, METRIC_DUPLICATED, (int64_t)figures->duplicated);
    record_set_count(to, METRIC_REORDERED, (int64_t)figures->reordered);
    record_set_count(to, METRIC_REORDER_EXTENT, (int64_t)figures->reorder_extent);
    record_set_count(to, METRIC_TOO_LATE, (int64_t)figures->too_late);
}

void udp_outcome_record(const struct udp_outcome *outcome, const struct udp_plan *plan,
                        enum direction direction, json_t *record)
{
    const struct udp_figures *figures = &outcome->figures;
    if (!outcome->is_complete && figures->received == 0)
        return;
    json_t *to = record_make_figures(record, direction);
    record_rates(outcome, plan, to);
    record_counts(figures, to);
    if (outcome->drops.queue > 0)
        record_set_count(to, KEY_SENDER_QUEUE_DROPS, (int64_t)outcome->drops.queue);
    if (outcome->drops.receive > 0)
        record_set_count(to, KEY_RECEIVER_INTERFACE_DROPS, (int64_t)outcome->drops.receive);
    record_set(to, METRIC_JITTER_S, figures->jitter_s);
    record_set(to, METRIC_DELAY_MEDIAN_S, figures->delay_median_s);
    record_set(to, METRIC_DELAY_P95_S, figures->delay_p95_s);
    record_set(to, METRIC_DELAY_P99_S, figures->delay_p99_s);
    record_set(to, METRIC_DELAY_MAX_S, figures->delay_max_s);
    record_set_count(to, METRIC_LENGTH_BYTES, (int64_t)plan->length);
    if (outcome->is_complete && outcome->sent.withheld)
        record_set_count(to, KEY_WITHHELD, (int64_t)MIN(outcome->sent.withheld, figures->lost));
    if (outcome->sent.burst)
        record_set_count(to, KEY_SEND_BURST, (int64_t)outcome->sent.burst);
    if (figures->buffer_bytes)
        record_set_count(to, KEY_RECEIVE_BUFFER_BYTES, (int64_t)figures->buffer_bytes);
    record_set_json(to, KEY_INTERVALS, json_incref(record_get(outcome->rows, KEY_INTERVALS)));
}

void udp_outcome_free(struct udp_outcome *outcome)
{
    json_decref(outcome->rows);
}
