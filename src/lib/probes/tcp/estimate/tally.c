#include "probes/tcp/estimate/tally.h"

#include "base/macros.h"

void tcp_tally_start(struct tcp_tally *tally, const struct tcp_reading *first)
{
    *tally = (struct tcp_tally){.first = *first, .latest = *first, .last_event = -NEVER};
}

static uint64_t beyond(uint64_t counter, uint64_t origin)
{
    return counter > origin ? counter - origin : 0;
}

static void note_congestion(struct tcp_tally *tally, nanos rtt, nanos time)
{
    if (time - tally->last_event < rtt)
        return;
    tally->congestion_events++;
    tally->last_event = time;
}

static nanos buffer_limited(const struct tcp_reading *reading)
{
    return reading->receive_window_limited + reading->send_buffer_limited;
}

/* The kernel counts segments, which need not be full ones. */
static uint64_t sacked_bytes(const struct tcp_tally *tally, const struct tcp_reading *reading)
{
    uint64_t most = (uint64_t)reading->sacked * reading->send_mss;
    if (!reading->bytes_sent || !reading->unacked)
        return most;
    uint64_t out = beyond(reading->bytes_sent, tally->first.bytes_sent + tally->in_order);
    return MIN(most, out * MIN(reading->sacked, reading->unacked) / reading->unacked);
}

static bool waits_for_reader(const struct tcp_reading *reading)
{
    return reading->has_peer_window && !reading->peer_window && !reading->unacked;
}

void tcp_tally_sender(struct tcp_tally *tally, const struct tcp_reading *reading, nanos time)
{
    const struct tcp_reading *before = &tally->latest;
    tally->in_order = beyond(reading->bytes_acked, tally->first.bytes_acked);
    tally->delivered = MAX(tally->delivered, tally->in_order + sacked_bytes(tally, reading));

    uint32_t retransmits = reading->retransmits - before->retransmits;
    tally->retransmits += retransmits;
    bool signalled = retransmits || reading->congestion_marks != before->congestion_marks;
    if (signalled && !before->recovering)
        note_congestion(tally, reading->rtt, time);

    /* A stream that a buffer limits, however briefly, cannot speed up in that round trip. */
    if (buffer_limited(reading) != buffer_limited(before))
        tally->held_until = time + reading->rtt;
    if (reading->at_offered_rate || time <= tally->held_until)
        tally->held += time - tally->time;
    if (waits_for_reader(before) && waits_for_reader(reading) &&
        reading->bytes_acked == before->bytes_acked)
        tally->zero_window += time - tally->time;
    tally->most_rtt = MAX(tally->most_rtt, reading->rtt);
    tally->most_peer_window = MAX(tally->most_peer_window, reading->peer_window);
    tally->most_congestion_window = MAX(tally->most_congestion_window, reading->congestion_window);
    tally->latest = *reading;
    tally->time = time;
}

void tcp_tally_receiver(struct tcp_tally *tally, const struct tcp_reading *reading, nanos time)
{
    const struct tcp_reading *before = &tally->latest;
    uint64_t in_order = beyond(reading->bytes_received, tally->first.bytes_received);
    double advance = (double)(in_order - tally->in_order);
    uint32_t segments = reading->segments_in - before->segments_in;
    bool disordered = reading->out_of_order_in != before->out_of_order_in;

    if (disordered && tally->behind_hole == 0)
        note_congestion(tally, reading->receiver_rtt, time);
    /* The kernel counts segments behind a hole, not bytes. The memory that they take bounds
     * the error, and clears it when the last hole has been filled. */
    double growth = (double)segments * reading->receive_mss - advance;
    tally->behind_hole += disordered ? growth : fmin(growth, 0);
    tally->behind_hole = fmax(0, fmin(tally->behind_hole, reading->receive_memory));

    tally->in_order = in_order;
    tally->delivered = MAX(tally->delivered, in_order + (uint64_t)tally->behind_hole);
    tally->most_rtt = MAX(tally->most_rtt, reading->receiver_rtt);
    tally->latest = *reading;
    tally->time = time;
}
