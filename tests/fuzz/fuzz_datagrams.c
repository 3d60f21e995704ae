/* Probe packets in Sonde's and iperf3's form through a receiver's tally, and STAMP and ICMP replies
 * through the count of round trips. The input is a byte of settings, and then for each datagram a
 * byte for its kind and length, two for the microseconds since the last, and its bytes. */
#include "fuzz.h"

#include "base/macros.h"
#include "iperf3/codec.h"
#include "probes/rtt/estimate/round_trips.h"
#include "probes/udp/estimate/tally.h"
#include "wire/datagram.h"
#include "wire/icmp_echo.h"
#include "wire/stamp.h"

#include <stdlib.h>
#include <string.h>

enum { STREAMS = 2, REQUESTS = 64, LENGTHS = 64 };
enum kind { SONDE, IPERF3, STAMP, ICMP };

struct receiver {
    struct udp_tally *tally;
    struct round_trips trips;
    uint64_t marks, replies;
    int64_t in_intervals;
    nanos now;
    bool variant; /* long counters, IPv4, a reflector that counts */
};

static void add_mark(struct receiver *receiver, struct udp_mark mark)
{
    udp_tally_add(receiver->tally, &mark, receiver->now);
    receiver->marks++;
}

static void add_reply(struct receiver *receiver, uint64_t request, struct round_trip reply)
{
    if (request >= REQUESTS)
        return;
    reply.rtt = receiver->now;
    round_trips_add(&receiver->trips, request, reply);
    receiver->replies++;
}

static void take_sonde(struct receiver *receiver, const uint8_t *bytes, size_t length)
{
    struct datagram datagram;
    if (!datagram_decode(bytes, length, &datagram))
        return;
    uint8_t again[DATAGRAM_HEADER_BYTES];
    datagram_encode(again, &datagram);
    REQUIRE(memcmp(again, bytes, sizeof again) == 0);
    if (datagram.kind == DATAGRAM_ECHO_REPLY)
        add_reply(receiver, datagram.sequence,
                  (struct round_trip){.one_way = {datagram.time, datagram.tag},
                                      .reflected = datagram.token,
                                      .has_one_way = true});
    else
        add_mark(receiver,
                 (struct udp_mark){datagram.stream % STREAMS, datagram.sequence, datagram.time});
}

static void take_iperf3(struct receiver *receiver, const uint8_t *bytes, size_t length)
{
    struct iperf3_datagram datagram;
    if (iperf3_is_hello_answer(bytes, length) ||
        !iperf3_datagram_decode(bytes, length, receiver->variant, &datagram))
        return;
    REQUIRE(datagram.sequence >= 1 && datagram.time >= 0);
    add_mark(receiver, (struct udp_mark){0, datagram.sequence - 1, datagram.time});
}

static void take_stamp(struct receiver *receiver, const uint8_t *bytes, size_t length)
{
    struct stamp_reply reply;
    if (!stamp_decode_reply(bytes, length, &reply))
        return;
    REQUIRE(reply.received_at >= 0 && reply.sent_at >= 0);
    REQUIRE(reply.request_time != stamp_time(0) || stamp_answers(&reply, 0));
    add_reply(receiver, reply.sequence,
              (struct round_trip){.one_way = {reply.received_at, receiver->now - reply.sent_at},
                                  .reflected = (uint64_t)reply.reflector_sequence + 1,
                                  .has_one_way = true});
}

static void take_icmp(struct receiver *receiver, const uint8_t *bytes, size_t length)
{
    struct icmp_echo echo;
    if (icmp_echo_decode(bytes, length, receiver->variant, &echo))
        add_reply(receiver, echo.sequence, (struct round_trip){0});
}

static void take_intervals(struct receiver *receiver, nanos now)
{
    for (struct udp_interval row; udp_tally_take_interval(receiver->tally, now, &row);) {
        REQUIRE(row.start < row.end && row.received >= 0 && row.missing >= 0);
        receiver->in_intervals += row.received;
    }
}

static void require_counts_add_up(const struct receiver *receiver, const uint64_t *sent,
                                  uint64_t socket_drops)
{
    struct udp_figures got = udp_tally_figures(receiver->tally, sent, socket_drops);
    REQUIRE(got.sent <= INT64_MAX && got.received <= got.sent && got.lost <= got.sent);
    REQUIRE(got.sent == got.received + got.lost + got.host_dropped);
    REQUIRE(got.received + got.duplicated + got.too_late <= receiver->marks);
    REQUIRE(got.reordered <= got.received && got.host_dropped <= socket_drops);
    REQUIRE((uint64_t)receiver->in_intervals <= got.received);
    uint64_t missing = got.sent - got.received;
    REQUIRE(got.bursts <= missing && got.longest_burst <= missing);
    REQUIRE((got.bursts == 0) == (missing == 0));
    REQUIRE(!(got.jitter_s < 0) && !(got.span_s < 0) && !(got.delay_median_s < 0));
    REQUIRE(!(got.delay_median_s > got.delay_p95_s) && !(got.delay_p95_s > got.delay_p99_s) &&
            !(got.delay_p99_s > got.delay_max_s));
}

static void require_trips_add_up(struct receiver *receiver)
{
    const struct round_trips *trips = &receiver->trips;
    struct round_trip_figures got = round_trips_figures(&receiver->trips, receiver->variant);
    REQUIRE(trips->received + trips->duplicated == receiver->replies);
    REQUIRE(trips->received <= trips->answered_below && trips->answered_below <= trips->sent);
    REQUIRE(trips->received == 0 || (got.min <= got.median && got.median <= got.max));
    REQUIRE(!(got.one_way_jitter[0] < 0) && !(got.one_way_jitter[1] < 0));
    REQUIRE(!got.has_split ||
            (got.lost_out <= REQUESTS &&
             got.lost_out + got.lost_back == trips->answered_below - trips->received));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const takers[])(struct receiver *, const uint8_t *, size_t) = {
        [SONDE] = take_sonde, [IPERF3] = take_iperf3, [STAMP] = take_stamp, [ICMP] = take_icmp};
    struct feed feed = {data, size};
    uint64_t settings = feed_number(&feed, 1);
    struct receiver receiver = {.tally = udp_tally_new(STREAMS, settings & 2 ? SECOND / 10 : 0),
                                .now = SECOND,
                                .variant = settings & 1};
    REQUIRE(receiver.tally && round_trips_init(&receiver.trips, REQUESTS));
    receiver.trips.sent = REQUESTS;
    while (feed.size > 0) {
        uint64_t head = feed_number(&feed, 1);
        receiver.now += (nanos)feed_number(&feed, 2) * MICROSECOND;
        struct feed datagram = feed_bytes(&feed, head % LENGTHS);
        uint8_t *bytes = feed_copy(datagram);
        takers[head / LENGTHS](&receiver, bytes, datagram.size);
        free(bytes);
        take_intervals(&receiver, receiver.now);
    }
    take_intervals(&receiver, NEVER);
    /* The sender's own count can be as wrong as anything else. */
    const uint64_t claimed[STREAMS] = {settings >> 2, settings & 4 ? LEDGER_LIMIT : 0};
    require_counts_add_up(&receiver, settings & 128 ? claimed : NULL, settings >> 5);
    require_trips_add_up(&receiver);
    round_trips_free(&receiver.trips);
    udp_tally_free(receiver.tally);
    return 0;
}
