#include "emulator/lane.h"

#include "base/macros.h"

#include <inttypes.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdlib.h>
#include <string.h>

static const size_t MAX_HELD_BYTES = (size_t)512 << 20;
static const nanos LATE_AFTER = 50 * MICROSECOND, STALLED_AFTER = 2 * MILLISECOND;
static const nanos LONGEST_READ = 10 * MICROSECOND; /* unless the emulator lost its processor */

/* A stack that has rested takes tens of microseconds over its next packet, which would hold up
 * the one behind it. The warm-up pays that early enough to be over before the packet is due. */
static const nanos COLD_AFTER = 300 * MICROSECOND;
static const nanos WARM_UP_EARLIEST = 160 * MICROSECOND;
static const nanos WARM_UP_LATEST = 60 * MICROSECOND;

/* Each packet that a snare reorders is held this much longer than the next. */
static const nanos REORDER_STEP = 25 * MILLISECOND;

/* A packet with its segments' times. */
struct offer {
    STAILQ_ENTRY(offer) link;
    struct packet *packet;
    nanos detour;
    size_t collected;
    struct path_delivery deliveries[];
};

/* Neighbouring segments of a packet that are due at the same time. */
struct held_packet {
    TAILQ_ENTRY(held_packet) link;
    nanos due;
    struct packet *packet;
    size_t first, count;
};

nanos lane_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanos_from_timespec(now);
}

void lane_init(struct lane *lane, const struct port *from, const struct port *to)
{
    *lane = (struct lane){.from = from, .to = to};
    STAILQ_INIT(&lane->offers);
    TAILQ_INIT(&lane->held);
    lane_set_path(lane, &(struct path_spec){0});
}

static struct packet *share(struct packet *packet)
{
    packet->users++;
    return packet;
}

static void let_go(struct lane *lane, struct packet *packet)
{
    if (--packet->users)
        return;
    lane->held_bytes -= packet->length;
    free(packet);
}

static void hold(struct lane *lane, struct packet *packet, size_t segment, nanos due)
{
    struct held_packet *before = TAILQ_LAST(&lane->held, held_list);
    while (before && before->due > due)
        before = TAILQ_PREV(before, held_list, link);
    if (before && before->packet == packet && before->due == due &&
        before->first + before->count == segment) {
        before->count++;
        lane->under_way++;
        return;
    }

    struct held_packet *held = malloc(sizeof *held);
    if (!held) {
        lane->failed++;
        return;
    }
    *held = (struct held_packet){.due = due, .packet = share(packet), .first = segment, .count = 1};
    lane->under_way++;
    if (before)
        TAILQ_INSERT_AFTER(&lane->held, before, held, link);
    else
        TAILQ_INSERT_HEAD(&lane->held, held, link);
}

/* Holds the segments whose times are settled. It follows every call that moves the model on. */
static void collect(struct lane *lane)
{
    for (struct offer *offer; (offer = STAILQ_FIRST(&lane->offers));) {
        for (; offer->collected < offer->packet->segments; offer->collected++) {
            const struct path_delivery *delivery = &offer->deliveries[offer->collected];
            if (delivery->pending)
                return;
            lane->under_way--;
            for (size_t i = 0; i < delivery->count; i++)
                hold(lane, offer->packet, offer->collected, delivery->times[i] + offer->detour);
        }
        STAILQ_REMOVE_HEAD(&lane->offers, link);
        let_go(lane, offer->packet);
        free(offer);
    }
}

void lane_set_path(struct lane *lane, const struct path_spec *spec)
{
    path_model_flush(&lane->model);
    collect(lane);
    struct path_counters counters = lane->model.counters;
    path_model_init(&lane->model, spec, lane_now());
    lane->model.counters = counters;
}

/* The kernel's own group reports would otherwise show in the counts. */
static bool is_ipv6_multicast(const unsigned char *bytes, size_t length)
{
    return length >= sizeof(struct ip6_hdr) && bytes[0] >> 4 == 6 &&
           bytes[offsetof(struct ip6_hdr, ip6_dst)] == 0xff;
}

static void carry(struct lane *lane, struct packet *packet, nanos now, nanos detour)
{
    struct offer *offer = malloc(sizeof *offer + packet->segments * sizeof *offer->deliveries);
    if (!offer) {
        lane->failed += packet->segments;
        return;
    }
    *offer = (struct offer){.packet = share(packet), .detour = detour};
    for (size_t i = 0; i < packet->segments; i++)
        path_model_offer(&lane->model, now, packet_segment_length(packet, i),
                         &offer->deliveries[i]);
    lane->under_way += packet->segments;
    STAILQ_INSERT_TAIL(&lane->offers, offer, link);
    collect(lane);
}

static void dispatch(struct lane *lane, struct packet *packet, nanos now)
{
    enum snare_action action = snare_check(&lane->snare, packet->bytes, packet->length);
    lane->snared += action != SNARE_PASS;
    if (action == SNARE_HALT)
        lane->halted = share(packet);
    else if (action == SNARE_REORDER)
        carry(lane, packet, now, REORDER_STEP * (nanos)(lane->snare.count + 1));
    else if (action != SNARE_LOSE)
        carry(lane, packet, now, 0);
    if (action == SNARE_DUPLICATE)
        carry(lane, packet, now, 0);
}

void lane_release(struct lane *lane)
{
    if (!lane->halted)
        return;
    carry(lane, lane->halted, lane_now(), 0);
    let_go(lane, lane->halted);
    lane->halted = NULL;
}

bool lane_admit(struct lane *lane)
{
    if (lane->halted)
        return false;
    struct port_frame frame;
    nanos now = lane_now(); /* before the read, whose cost varies */
    size_t length = port_read(lane->from, &frame);
    if (!length)
        return false;
    if (is_ipv6_multicast(frame.bytes, length))
        return true;
    /* A packet that came during a stall would otherwise set out before it was sent. */
    nanos earliest = lane_now() - LONGEST_READ;

    struct packet *packet =
        lane->held_bytes < MAX_HELD_BYTES ? packet_copy(&frame.offload, frame.bytes, length) : NULL;
    if (!packet) {
        lane->failed++;
        return true;
    }
    lane->held_bytes += length;
    lane->offloaded += packet->segments > 1 ? packet->segments : 0;
    dispatch(lane, share(packet), MAX(now, earliest));
    let_go(lane, packet);
    return true;
}

static nanos first_due(const struct lane *lane)
{
    return TAILQ_EMPTY(&lane->held) ? NEVER : TAILQ_FIRST(&lane->held)->due;
}

nanos lane_next_due(const struct lane *lane)
{
    nanos due = first_due(lane), settles_at = path_model_settles_at(&lane->model);
    return MIN(due, settles_at);
}

static void advance(struct lane *lane, nanos now)
{
    path_model_advance(&lane->model, now);
    collect(lane);
}

bool lane_deliver(struct lane *lane)
{
    /* A turn of the caller's loop takes about this long, so waiting here is more exact. */
    const nanos imminent = 2 * MICROSECOND;
    nanos now = lane_now();
    if (now >= path_model_settles_at(&lane->model))
        advance(lane, now);
    struct held_packet *held = TAILQ_FIRST(&lane->held);
    if (!held || held->due > now + imminent)
        return false;
    struct packet_slice slice;
    packet_slice(held->packet, held->first, held->count, &slice);
    while (now < held->due)
        now = lane_now();

    lane->failed += port_write(lane->to, &slice) ? 0 : held->count;
    lane->late += now - held->due > LATE_AFTER ? held->count : 0;
    lane->most_late = MAX(lane->most_late, lane_now() - held->due);
    lane->stalled += now - held->due > STALLED_AFTER ? held->count : 0;
    lane->coalesced += held->count > 1 ? held->count : 0;
    lane->warm_at = now;
    lane->under_way -= held->count;
    TAILQ_REMOVE(&lane->held, held, link);
    let_go(lane, held->packet);
    free(held);
    return true;
}

void lane_prepare(struct lane *lane)
{
    nanos now = lane_now();
    advance(lane, now);
    nanos due = first_due(lane);
    if (due - lane->warm_at > COLD_AFTER && due - now < WARM_UP_EARLIEST &&
        due - now > WARM_UP_LATEST) {
        port_warm_up(lane->to, lane->from);
        lane->warm_at = now;
    }
}

void lane_print_counters(const struct lane *lane, FILE *out)
{
    const struct path_counters *model = &lane->model.counters;
    const struct {
        const char *name;
        uint64_t value;
    } counters[] = {
        {"packets", model->packets},
        {"bytes", model->bytes},
        {"delivered_packets", model->delivered_packets},
        {"delivered_bytes", model->delivered_bytes},
        {"too_big", model->too_big},
        {"lost", model->lost},
        {"overflowed", model->overflowed},
        {"duplicated", model->duplicated},
        {"reordered", model->reordered},
        {"under_way", lane->under_way},
        {"late", lane->late},
        {"stalled", lane->stalled},
        {"failed", lane->failed},
        {"most_late_ns", (uint64_t)lane->most_late},
        {"snared", lane->snared},
        {"offloaded", lane->offloaded},
        {"coalesced", lane->coalesced},
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        fprintf(out, "%c\"%s\":%" PRIu64, i ? ',' : '{', counters[i].name, counters[i].value);
    fputc('}', out);
}
