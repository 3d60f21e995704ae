/* A meter's figures as record keys. The total is worked out as one stream's is, over all. */
#include "probes/tcp/meter.h"

/* The part of the transfer that its throughput is taken over. */
struct span {
    const struct tcp_round *from;
    size_t point; /* of `from`, for meter_delivered_at */
    nanos end;
};

static double known(double value)
{
    return value > 0 ? value : NAN;
}

static void report_rates(const struct meter *meter, size_t first, size_t count,
                         const struct span *span, json_t *figures)
{
    uint64_t bytes = 0, before = 0;
    for (size_t i = first; i < first + count; i++) {
        bytes += meter->streams[i].tally.delivered;
        before += *meter_delivered_at(meter, span->point, i);
    }
    double seconds = nanos_to_seconds(span->end - span->from->end.time);
    record_set(figures, METRIC_THROUGHPUT_BPS, 8 * (double)(bytes - MIN(before, bytes)) / seconds);
    record_set(figures, METRIC_OVERALL_BPS, 8 * (double)bytes / nanos_to_seconds(span->end));
    record_set_count(figures, METRIC_BYTES, (int64_t)bytes);
}

/* Counts and windows add up; times are the streams' mean. */
static void report_sender(const struct meter *meter, size_t first, size_t count, json_t *figures)
{
    struct tcp_tally sum = {.latest.min_rtt = NEVER};
    struct tcp_reading *all = &sum.latest;
    for (size_t i = first; i < first + count; i++) {
        const struct tcp_tally *one = &meter->streams[i].tally;
        sum.retransmits += one->retransmits;
        sum.congestion_events += one->congestion_events;
        sum.zero_window += one->zero_window;
        sum.most_rtt = MAX(sum.most_rtt, one->most_rtt);
        sum.most_peer_window += one->most_peer_window;
        sum.most_congestion_window += one->most_congestion_window;
        all->congestion_window += one->latest.congestion_window;
        all->min_rtt = MIN(all->min_rtt, one->latest.min_rtt);
        all->rtt += one->latest.rtt;
        all->busy += one->latest.busy - one->first.busy;
        all->receive_window_limited += one->latest.receive_window_limited;
        all->send_buffer_limited += one->latest.send_buffer_limited;
    }
    const struct tcp_tally *any = &meter->streams[first].tally;
    const double streams = (double)count;
    record_set_count(figures, METRIC_RETRANSMITS, (int64_t)sum.retransmits);
    record_set_count(figures, METRIC_CONGESTION_EVENTS, (int64_t)sum.congestion_events);
    record_set(figures, METRIC_RTT_MIN_S, known(nanos_to_seconds(all->min_rtt)));
    record_set(figures, METRIC_RTT_SMOOTHED_S, known(nanos_to_seconds(all->rtt) / streams));
    record_set(figures, METRIC_RTT_MAX_S, known(nanos_to_seconds(sum.most_rtt)));
    record_set(figures, METRIC_CWND_BYTES, known((double)all->congestion_window));
    record_set(figures, METRIC_CWND_MAX_BYTES, known((double)sum.most_congestion_window));
    record_set(figures, METRIC_RECEIVE_WINDOW_BYTES, known((double)sum.most_peer_window));
    record_set(figures, METRIC_MSS_BYTES, known(any->latest.send_mss));
    record_set_text(figures, METRIC_CONGESTION, meter->congestion[0] ? meter->congestion : NULL);
    record_set(figures, KEY_ZERO_WINDOW_S, known(nanos_to_seconds(sum.zero_window) / streams));
    if (!any->latest.has_limit_times)
        return;
    record_set(figures, METRIC_RECEIVE_WINDOW_LIMITED_S,
               nanos_to_seconds(all->receive_window_limited) / streams);
    record_set(figures, METRIC_SEND_BUFFER_LIMITED_S,
               nanos_to_seconds(all->send_buffer_limited) / streams);
    record_set(figures, METRIC_SENDER_LIMITED_S,
               fmax(0, nanos_to_seconds(any->time) - nanos_to_seconds(all->busy) / streams));
}

/* As rounds_add and ramp_end judge the whole, for one stream. */
static void report_stream_ramp(const struct meter *meter, size_t stream, json_t *figures)
{
    struct rounds own = {0};
    struct flow_traits traits = {.streams = 1, .ignores_loss = true};
    for (size_t i = 1; i <= meter->rounds.count; i++) {
        own.due = meter->rounds.at[i].end.time;
        rounds_add(&own, &(struct flow_sample){.time = own.due,
                                               .delivered = *meter_delivered_at(meter, i, stream)});
    }
    record_set(figures, METRIC_SLOW_START_S,
               known(nanos_to_seconds(own.at[ramp_end(&own, &traits)].end.time)));
    record_set(figures, METRIC_TIME_TO_PEAK_S, known(nanos_to_seconds(own.peak_time)));
}

static void report_course(const struct meter *meter, const struct span *span, size_t ramp,
                          json_t *figures)
{
    const struct rounds *rounds = &meter->rounds;
    record_set(figures, METRIC_DURATION_S, nanos_to_seconds(span->end));
    record_set(figures, METRIC_MEASURED_S, nanos_to_seconds(span->end - span->from->end.time));
    record_set(figures, METRIC_SLOW_START_S, known(nanos_to_seconds(rounds->at[ramp].end.time)));
    if (rounds->peak_bps > 0)
        record_set(figures, METRIC_PEAK_BPS,
                   fmax(rounds->peak_bps, record_number(figures, METRIC_THROUGHPUT_BPS)));
    record_set(figures, METRIC_TIME_TO_PEAK_S, known(nanos_to_seconds(rounds->peak_time)));
    record_set(figures, METRIC_RTT_MEAN_S, mean_rtt_between(span->from, &rounds->open));
}

static void report_policer(const struct meter *meter, json_t *figures)
{
    /* IPv4 and TCP with timestamps. IPv6 adds a seventieth to a full packet. */
    enum { HEADER_BYTES = 52 };
    struct token_bucket policer =
        policer_watch_find(&meter->policer, (double)meter->traits.mss, HEADER_BYTES);
    if (!policer.found)
        return;
    record_set(figures, METRIC_CAPACITY_BPS, policer.rate_bps);
    record_set(figures, METRIC_BUCKET_BYTES, policer.bytes);
}

void meter_report(const struct meter *meter, enum meter_basis basis, bool broke_off,
                  json_t *figures)
{
    const struct rounds *rounds = &meter->rounds;
    if (!meter_latest(meter)->delivered)
        return;
    size_t ramp = ramp_end(rounds, &meter->traits);
    bool settled = basis == FROM_PLATEAU && meter->plateau.kind != PLATEAU_NONE;
    if (settled && (!ramp || ramp > meter->plateau.start))
        ramp = meter->plateau.start;
    struct span span = {
        .point = settled ? meter->plateau.start : ramp,
        .end = broke_off ? meter->last_progress : meter_latest(meter)->time,
    };
    span.from = &rounds->at[span.point];
    if (meter->warmed_up.end.time && meter->warmed_up.end.time < span.end)
        span = (struct span){&meter->warmed_up, ROUNDS_KEPT, span.end};

    report_rates(meter, 0, meter->count, &span, figures);
    report_course(meter, &span, ramp, figures);
    report_policer(meter, figures);
    if (basis == FROM_PLATEAU)
        record_set_flag(figures, KEY_SETTLED, settled);
    if (meter->sends)
        report_sender(meter, 0, meter->count, figures);
    if (meter->sends && meter->streams[0].tally.latest.has_limit_times)
        record_set(figures, METRIC_HELD_RATIO,
                   (double)(meter_latest(meter)->held - span.from->end.held) /
                       (double)(meter_latest(meter)->time - span.from->end.time));
    for (size_t i = 0; i < meter->count; i++) {
        json_t *stream = record_append(figures, METRIC_STREAMS);
        report_rates(meter, i, 1, &span, stream);
        report_stream_ramp(meter, i, stream);
        if (meter->sends)
            report_sender(meter, i, 1, stream);
    }
}
