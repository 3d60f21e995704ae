#include "probe/udp/outcome.h"

json_t *udp_outcome_add_interval(struct udp_outcome *outcome, const struct udp_plan *plan,
                                 const struct udp_interval *interval)
{
    double bits = 8 * (double)plan->length * (double)interval->received;
    json_t *row = json_object();
    record_set(row, "start_s", nanos_to_seconds(interval->start));
    record_set(row, "end_s", nanos_to_seconds(interval->end));
    record_set(row, "throughput_bps", bits / nanos_to_seconds(interval->end - interval->start));
    record_set_count(row, "received", interval->received);
    record_set_count(row, "missing", interval->missing);
    record_set(row, "jitter_s", interval->jitter_s);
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
        record_set(to, "throughput_bps",
                   bits * (double)figures->received / fmax(sending_s, figures->span_s));
    if (figures->sent > 1)
        record_set(to, "sent_bps", bits * (double)figures->sent / sending_s);
    if (plan->rate_bps > 0)
        record_set(to, "offered_bps", plan->rate_bps * (double)plan->streams);
    record_set(to, "bytes", (double)plan->length * (double)figures->received);
}

static void record_counts(const struct udp_figures *figures, json_t *to)
{
    record_set_count(to, "sent", (int64_t)figures->sent);
    record_set_count(to, "received", (int64_t)figures->received);
    record_set_count(to, "lost", (int64_t)figures->lost);
    record_set_count(to, "host_dropped", (int64_t)figures->host_dropped);
    if (figures->drops_at_least)
        record_set_flag(to, "host_dropped_at_least", true);
    record_set(to, "loss_ratio", (double)figures->lost / (double)figures->sent);
    record_set_count(to, "loss_bursts", (int64_t)figures->bursts);
    record_set_count(to, "longest_loss_burst", (int64_t)figures->longest_burst);
    record_set_count(to, "duplicated", (int64_t)figures->duplicated);
    record_set_count(to, "reordered", (int64_t)figures->reordered);
    record_set_count(to, "reorder_extent", (int64_t)figures->reorder_extent);
    record_set_count(to, "too_late", (int64_t)figures->too_late);
}

void udp_outcome_record(const struct udp_outcome *outcome, const struct udp_plan *plan,
                        enum direction direction, json_t *record)
{
    const struct udp_figures *figures = &outcome->figures;
    if (!outcome->is_complete && figures->received == 0)
        return;
    json_t *to = record_object(record, direction_name(direction));
    record_rates(outcome, plan, to);
    record_counts(figures, to);
    record_set(to, "jitter_s", figures->jitter_s);
    record_set(to, "delay_median_s", figures->delay_median_s);
    record_set(to, "delay_p95_s", figures->delay_p95_s);
    record_set(to, "delay_p99_s", figures->delay_p99_s);
    record_set(to, "delay_max_s", figures->delay_max_s);
    record_set_count(to, "length_bytes", (int64_t)plan->length);
    if (outcome->sent.burst)
        record_set_count(to, "send_burst", (int64_t)outcome->sent.burst);
    if (figures->buffer_bytes)
        record_set_count(to, "receive_buffer_bytes", (int64_t)figures->buffer_bytes);
    record_set_json(to, "intervals", json_incref(record_get(outcome->rows, "intervals")));
}

void udp_outcome_free(struct udp_outcome *outcome)
{
    json_decref(outcome->rows);
}
