#include "probes/tcp/meter.h"

#include "net/clock.h"

#include <stdlib.h>
#include <string.h>

/* A reading locks its socket, so many streams are read less often. */
#define SAMPLE_GAP (5 * MILLISECOND)
#define SAMPLE_GAP_PER_STREAM (250 * MICROSECOND)
#define LONGEST_READING MILLISECOND

enum { READING_TRIES = 3, FIRST_FLIGHT_BYTES = 16 << 10 };

/* A receiver that starts late finds data which took longer to come than its first row lasts. */
static void pass_over_backlog(struct meter *meter)
{
    uint64_t bytes = 0;
    for (struct metered_stream *one = meter->streams; one != meter->streams + meter->count; one++)
        if (tcp_read(one->fd, &one->reading))
            bytes += one->reading.bytes_received - one->tally.first.bytes_received;
    if (bytes > FIRST_FLIGHT_BYTES * meter->count)
        meter->interval.start.delivered = bytes;
}

struct meter *meter_new(const int *fds, size_t count, bool sends, struct failure *failure)
{
    struct meter *meter = calloc(1, sizeof *meter + count * sizeof *meter->streams);
    bool ready =
        meter && (meter->delivered_at = calloc((ROUNDS_KEPT + 1) * count, sizeof(uint64_t)));
    for (size_t i = 0; ready && i < count; i++) {
        struct metered_stream *stream = &meter->streams[i];
        stream->fd = fds[i];
        if ((ready = tcp_read_origin(fds[i], &stream->reading)))
            tcp_tally_start(&stream->tally, &stream->reading);
    }
    if (!ready) {
        failure_set_errno(failure, "cannot watch the TCP streams");
        meter_free(meter);
        return NULL;
    }
    meter->sends = sends;
    meter->count = meter->traits.streams = count;
    if (sends)
        tcp_congestion_name(fds[0], meter->congestion);
    else
        pass_over_backlog(meter);
    meter->traits.ignores_loss = !strncmp(meter->congestion, "bbr", strlen("bbr"));
    return meter;
}

void meter_free(struct meter *meter)
{
    if (meter)
        free(meter->delivered_at);
    free(meter);
}

/* The kernel goes on while this thread is held up, so a reading that took long would count bytes
 * under too early a time. A stream that cannot be read keeps its last figures. */
static nanos read_streams(struct meter *meter)
{
    for (int tries = 1;; tries++) {
        nanos began = clock_monotonic();
        for (size_t i = 0; i < meter->count; i++)
            tcp_read(meter->streams[i].fd, &meter->streams[i].reading);
        nanos took = clock_monotonic() - began;
        if (took <= LONGEST_READING + SAMPLE_GAP_PER_STREAM / 10 * (nanos)meter->count ||
            tries == READING_TRIES)
            return began + took / 2;
    }
}

static void tally_stream(struct meter *meter, struct metered_stream *stream, nanos time)
{
    const struct tcp_reading *reading = &stream->reading;
    uint64_t before = stream->tally.delivered;
    (meter->sends ? tcp_tally_sender : tcp_tally_receiver)(&stream->tally, reading, time);
    nanos rtt = meter->sends ? reading->rtt : reading->receiver_rtt;
    if (stream->tally.delivered > before) {
        meter->last_progress = time;
        if (rtt > 0)
            delay_histogram_add(&meter->interval.rtts, rtt);
    }
    meter->traits.mss = MAX(1, meter->sends ? reading->send_mss : reading->receive_mss);
}

static void note_delivered(struct meter *meter, size_t point)
{
    for (size_t i = 0; i < meter->count; i++)
        *meter_delivered_at(meter, point, i) = meter->streams[i].tally.delivered;
}

nanos meter_sample(struct meter *meter, nanos origin)
{
    nanos time = read_streams(meter) - origin;
    struct flow_sample sample = {.time = time};
    nanos timed = 0;
    meter->retransmits = 0;
    for (size_t i = 0; i < meter->count; i++) {
        tally_stream(meter, &meter->streams[i], time);
        const struct tcp_tally *tally = &meter->streams[i].tally;
        nanos rtt = meter->sends ? tally->latest.rtt : tally->latest.receiver_rtt;
        nanos min_rtt = tally->latest.min_rtt;
        sample.delivered += tally->delivered;
        sample.congestion_events += tally->congestion_events;
        sample.held += tally->held / (nanos)meter->count;
        sample.rtt += rtt;
        timed += rtt > 0;
        if (min_rtt && (!sample.min_rtt || min_rtt < sample.min_rtt))
            sample.min_rtt = min_rtt;
        meter->retransmits += tally->retransmits;
    }
    sample.rtt = timed ? sample.rtt / timed : sample.min_rtt;
    if (meter->sends)
        policer_watch_add(&meter->policer, &sample, meter->retransmits);
    if (!rounds_add(&meter->rounds, &sample))
        return time;
    note_delivered(meter, meter->rounds.count);
    if (meter->plateau.kind == PLATEAU_NONE && meter->rounds.count < ROUNDS_KEPT - 1)
        meter->plateau = plateau_find(&meter->rounds, &meter->traits);
    return time;
}

nanos meter_due(const struct meter *meter)
{
    nanos gap = MAX(SAMPLE_GAP, SAMPLE_GAP_PER_STREAM * (nanos)meter->count);
    nanos next = meter_latest(meter)->time + gap;
    return meter->rounds.due ? MIN(next, meter->rounds.due) : next;
}

uint64_t meter_in_order(const struct meter *meter)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < meter->count; i++)
        bytes += meter->streams[i].tally.in_order;
    return bytes;
}

void meter_settle(struct meter *meter)
{
    for (size_t i = 0; i < meter->count; i++)
        meter->streams[i].tally.delivered = meter->streams[i].tally.in_order;
}

void meter_mark_warm(struct meter *meter)
{
    meter->warmed_up = meter->rounds.open;
    note_delivered(meter, ROUNDS_KEPT);
}

json_t *meter_take_interval(struct meter *meter)
{
    const struct flow_sample *start = &meter->interval.start, *end = meter_latest(meter);
    const struct delay_histogram *rtts = &meter->interval.rtts;
    uint64_t bytes = end->delivered - start->delivered, window = 0;
    json_t *row = json_object();
    record_set(row, KEY_START_S, nanos_to_seconds(start->time));
    record_set(row, KEY_END_S, nanos_to_seconds(end->time));
    record_set_count(row, METRIC_BYTES, (int64_t)bytes);
    record_set(row, METRIC_THROUGHPUT_BPS,
               8 * (double)bytes / nanos_to_seconds(end->time - start->time));
    record_set(row, KEY_RTT_MEDIAN_S, delay_histogram_quantile(rtts, 0.5));
    record_set(row, KEY_RTT_SPREAD_S,
               delay_histogram_quantile(rtts, 0.75) - delay_histogram_quantile(rtts, 0.25));
    if (meter->sends) {
        for (size_t i = 0; i < meter->count; i++)
            window += meter->streams[i].tally.latest.congestion_window;
        record_set_count(row, METRIC_RETRANSMITS,
                         (int64_t)(meter->retransmits - meter->interval.retransmits_before));
        record_set_count(row, METRIC_CWND_BYTES, (int64_t)window);
    }
    memset(&meter->interval, 0, sizeof meter->interval);
    meter->interval.start = *end;
    meter->interval.retransmits_before = meter->retransmits;
    return row;
}
