#include "flow/policer.h"

#include "base/debug.h"
#include "base/macros.h"
#include "flow/sequence.h"
#include "stats/quantile.h"

#include <math.h>
#include <stdlib.h>

enum {
    SMALLEST_MSS = 536,
    USUAL_MSS = 1448,
    LARGEST_MSS = 9000,
    MOST_PACKETS = 1 << 17,
    MOST_LOOKED_BACK = 1024
};

/* A burst waits at the sender's own link too. Flach et al. allow this much for that, in seconds. */
static const double LONGEST_BURST_DELAY = 0.02;

struct segment {
    uint32_t from, to;
    double rtt; /* NAN unless an acknowledgement ended with it */
};

/* As they were on the wire. */
struct packets {
    struct bucket_event *events;
    struct segment *segments;
    double *rises;
    size_t count, rise_count;
    double min_rtt;
};

static bool is_before(uint32_t sequence, uint32_t other)
{
    return (int32_t)(sequence - other) < 0;
}

/* With segmentation offload, a capture has multiples of it. */
static uint32_t segment_size(const struct sending *list, size_t count)
{
    uint32_t size = UINT32_MAX;
    uint32_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        if (list[i].bytes >= SMALLEST_MSS && list[i].bytes == previous)
            size = MIN(size, previous);
        previous = list[i].bytes ? list[i].bytes : previous;
    }
    return size <= LARGEST_MSS ? size : USUAL_MSS;
}

static size_t count_packets(const struct sending *list, size_t count, uint32_t mss)
{
    size_t packets = 0;
    for (size_t i = 0; i < count && packets < MOST_PACKETS; i++)
        packets += (list[i].bytes + mss - 1) / mss;
    return MIN(packets, MOST_PACKETS);
}

/* Stops after `room` packets, and returns how many entries it used. */
static size_t cut_up(struct packets *packets, size_t room, const struct sending *list, size_t count,
                     uint32_t mss, uint32_t header_bytes)
{
    double time = 0;
    for (size_t i = 0; i < count; i++) {
        time = fmax(time, nanos_to_seconds(list[i].time - list[0].time));
        for (uint32_t done = 0; done < list[i].bytes; done += mss) {
            if (packets->count == room)
                return i;
            uint32_t from = list[i].sequence + done;
            uint32_t bytes = MIN(mss, list[i].bytes - done);
            packets->segments[packets->count] = (struct segment){from, from + bytes, NAN};
            packets->events[packets->count++] =
                (struct bucket_event){time, (float)(bytes + header_bytes), false};
        }
    }
    return count;
}

/* Read backwards, a packet that was dropped is one that repeats. */
static void mark_drops(struct packets *packets)
{
    struct sequence_space later = {0};
    size_t spare_holes = HOLES_PER_SPACE;
    for (size_t i = packets->count; i-- > 0;) {
        struct segment segment = packets->segments[i];
        if (sequence_add(&later, segment.from, segment.to - segment.from, &spare_holes) ==
            SEGMENT_REPEATED)
            packets->events[i] = (struct bucket_event){packets->events[i].time, 0, true};
    }
    sequence_free(&later, &spare_holes);
}

/* Times the acknowledgements that did not wait for a retransmission, and forgets the packets from
 * the first unacknowledged one on, whose fate is unknown. */
static void follow_acknowledgements(struct packets *packets, const struct sending *list,
                                    size_t count)
{
    size_t next = 0;
    uint32_t high = packets->segments[0].from;
    for (size_t i = 0; i < count; i++) {
        if (list[i].bytes > 0)
            continue;
        size_t last = SIZE_MAX;
        bool waited = false;
        for (; next < packets->count; next++) {
            uint32_t to = packets->segments[next].to;
            if (!is_before(high, to))
                continue;
            if (is_before(list[i].sequence, to))
                break;
            high = to;
            last = next;
            waited |= packets->events[next].limited;
        }
        if (waited || last == SIZE_MAX)
            continue;
        double rtt = nanos_to_seconds(list[i].time - list[0].time) - packets->events[last].time;
        packets->segments[last].rtt = rtt >= 0 ? rtt : NAN;
        packets->min_rtt = fmin(packets->min_rtt, packets->segments[last].rtt);
    }
    packets->count = next;
}

/* Whether the packets before `last` were acknowledged, over the `rise` seconds that it waited, much
 * faster than the bucket's rate: a shaper would have let them go at that rate. */
static bool waited_at_faster_link(const struct packets *packets, size_t last, double rise,
                                  const struct token_bucket *bucket)
{
    double rate = bucket->rate_bps / 8;
    if (!(rise < fmin(LONGEST_BURST_DELAY, bucket->bytes / rate / 4)))
        return false;
    double since = packets->events[last].time + packets->segments[last].rtt - rise;
    double bytes = 0;
    for (size_t i = last; i-- > 0 && last - i < MOST_LOOKED_BACK;) {
        double acknowledged = packets->events[i].time + packets->segments[i].rtt;
        if (packets->events[i].limited || acknowledged < since)
            break;
        bytes += packets->events[i].bytes;
        if (!isnan(acknowledged) && bytes > 2 * (rate * rise + packets->events[last].bytes))
            return true;
    }
    return false;
}

/* The queueing delay just before each loss that has a timed packet before it. */
static void find_rises(struct packets *packets, const struct token_bucket *bucket)
{
    for (size_t i = 2; i < packets->count; i++) {
        size_t last = i - 1;
        if (!packets->events[i].limited || isnan(packets->segments[last].rtt))
            continue;
        /* A lone packet's acknowledgement may have been delayed. The one before it is of a queue
         * that was at most that packet shorter. */
        last -= packets->segments[last - 1].rtt < packets->segments[last].rtt;
        double rise = packets->segments[last].rtt - packets->min_rtt;
        packets->rises[packets->rise_count++] =
            waited_at_faster_link(packets, last, rise, bucket) ? 0 : rise;
    }
}

static struct token_bucket judge(struct packets *packets)
{
    struct token_bucket bucket = token_bucket_fit(packets->events, packets->count);
    if (!bucket.found)
        bucket = token_bucket_fit_bursts(packets->events, packets->count);
    find_rises(packets, &bucket);
    double rise = quantile(packets->rises, packets->rise_count, 0.5);
    DEBUG_DECISION("flow: %zu packets fit a bucket of %.0f bytes at %.0f bit/s; an RTT of %.3g ms "
                   "rose by %.3g before %zu losses",
                   packets->count, bucket.bytes, bucket.rate_bps, 1e3 * packets->min_rtt,
                   1e3 * rise, packets->rise_count);
    bucket.found = token_bucket_is_policer(&bucket, packets->min_rtt, rise);
    return bucket;
}

struct token_bucket policer_in_sendings(const struct sending *list, size_t count,
                                        uint32_t header_bytes)
{
    struct token_bucket bucket = {false, NAN, NAN, NAN};
    uint32_t mss = segment_size(list, count);
    size_t room = count_packets(list, count, mss);
    if (room == 0)
        return bucket;
    struct packets packets = {.events = calloc(room, sizeof *packets.events),
                              .segments = calloc(room, sizeof *packets.segments),
                              .rises = calloc(room, sizeof *packets.rises),
                              .min_rtt = INFINITY};
    if (packets.events && packets.segments && packets.rises) {
        count = cut_up(&packets, room, list, count, mss, header_bytes);
        mark_drops(&packets);
        follow_acknowledgements(&packets, list, count);
        bucket = judge(&packets);
    }
    free(packets.events);
    free(packets.segments);
    free(packets.rises);
    return bucket;
}
