#include "emulator/lane.h"

#include "base/macros.h"

#include <inttypes.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

struct held_packet {
    TAILQ_ENTRY(held_packet) link;
    nanos due;
    size_t length;
    unsigned char bytes[];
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
    TAILQ_INIT(&lane->held);
    lane_set_path(lane, &(struct path_spec){0});
}

void lane_set_path(struct lane *lane, const struct path_spec *spec)
{
    struct path_counters counters = lane->model.counters;
    path_model_init(&lane->model, spec, lane_now());
    lane->model.counters = counters;
}

static struct held_packet *copy_packet(struct lane *lane, const unsigned char *bytes, size_t length)
{
    struct held_packet *packet =
        lane->held_bytes < MAX_HELD_BYTES ? malloc(sizeof *packet + length) : NULL;
    if (!packet) {
        lane->failed++;
        return NULL;
    }
    packet->length = length;
    memcpy(packet->bytes, bytes, length);
    return packet;
}

static void hold(struct lane *lane, const unsigned char *bytes, size_t length, nanos due)
{
    struct held_packet *packet = copy_packet(lane, bytes, length);
    if (!packet)
        return;
    packet->due = due;
    lane->held_packets++;
    lane->held_bytes += length;

    struct held_packet *before = TAILQ_LAST(&lane->held, held_list);
    while (before && before->due > due)
        before = TAILQ_PREV(before, held_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&lane->held, before, packet, link);
    else
        TAILQ_INSERT_HEAD(&lane->held, packet, link);
}

/* The kernel's own group reports would otherwise show in the counts. */
static bool is_ipv6_multicast(const unsigned char *bytes, size_t length)
{
    return length >= sizeof(struct ip6_hdr) && bytes[0] >> 4 == 6 &&
           bytes[offsetof(struct ip6_hdr, ip6_dst)] == 0xff;
}

static void carry(struct lane *lane, const unsigned char *bytes, size_t length, nanos now,
                  nanos detour)
{
    struct path_delivery delivery = path_model_send(&lane->model, now, length);
    for (size_t i = 0; i < delivery.count; i++)
        hold(lane, bytes, length, delivery.times[i] + detour);
}

static void dispatch(struct lane *lane, const unsigned char *bytes, size_t length, nanos now)
{
    enum snare_action action = snare_check(&lane->snare, bytes, length);
    lane->snared += action != SNARE_PASS;
    if (action == SNARE_HALT)
        lane->halted = copy_packet(lane, bytes, length);
    else if (action == SNARE_REORDER)
        carry(lane, bytes, length, now, REORDER_STEP * (nanos)(lane->snare.count + 1));
    else if (action != SNARE_LOSE)
        carry(lane, bytes, length, now, 0);
    if (action == SNARE_DUPLICATE)
        carry(lane, bytes, length, now, 0);
}

void lane_release(struct lane *lane)
{
    if (lane->halted)
        carry(lane, lane->halted->bytes, lane->halted->length, lane_now(), 0);
    free(lane->halted);
    lane->halted = NULL;
}

bool lane_admit(struct lane *lane)
{
    if (lane->halted)
        return false;
    unsigned char bytes[IP_MAXPACKET];
    nanos now = lane_now(); /* before the read, whose cost varies */
    ssize_t length = read(lane->from->tun, bytes, sizeof bytes);
    if (length <= 0)
        return false;
    if (is_ipv6_multicast(bytes, (size_t)length))
        return true;
    /* A packet that came during a stall would otherwise set out before it was sent. */
    nanos earliest = lane_now() - LONGEST_READ;
    dispatch(lane, bytes, (size_t)length, MAX(now, earliest));
    return true;
}

nanos lane_next_due(const struct lane *lane)
{
    return TAILQ_EMPTY(&lane->held) ? NEVER : TAILQ_FIRST(&lane->held)->due;
}

bool lane_deliver(struct lane *lane)
{
    /* A turn of the caller's loop takes about this long, so waiting here is more exact. */
    const nanos imminent = 2 * MICROSECOND;
    struct held_packet *packet = TAILQ_FIRST(&lane->held);
    nanos now = lane_now();
    if (!packet || packet->due > now + imminent)
        return false;
    while (now < packet->due)
        now = lane_now();

    lane->failed += write(lane->to->tun, packet->bytes, packet->length) < 0;
    lane->late += now - packet->due > LATE_AFTER;
    lane->most_late = MAX(lane->most_late, lane_now() - packet->due);
    lane->stalled += now - packet->due > STALLED_AFTER;
    lane->warm_at = now;
    lane->held_packets--;
    lane->held_bytes -= packet->length;
    TAILQ_REMOVE(&lane->held, packet, link);
    free(packet);
    return true;
}

void lane_prepare(struct lane *lane)
{
    nanos now = lane_now();
    path_model_advance(&lane->model, now);
    nanos due = lane_next_due(lane);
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
        {"under_way", lane->held_packets},
        {"late", lane->late},
        {"stalled", lane->stalled},
        {"failed", lane->failed},
        {"most_late_ns", (uint64_t)lane->most_late},
        {"snared", lane->snared},
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        fprintf(out, "%c\"%s\":%" PRIu64, i ? ',' : '{', counters[i].name, counters[i].value);
    fputc('}', out);
}
