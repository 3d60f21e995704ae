/* Seeded round trips: what one end writes, the other reads. */
#include "base/bytes.h"
#include "base/random.h"
#include "format/fields.h"
#include "iperf3/codec.h"
#include "probes/udp/messages.h"
#include "support/suite.h"
#include "wire/preamble.h"
#include "wire/stamp.h"

#include <string.h>

enum { SEEDS = 500, STREAMS_MOST = 8 };

/* Of any magnitude up to `most`, which itself comes often. */
static int64_t up_to(struct random *random, int64_t most)
{
    uint64_t way = random_next(random) % 72;
    return way >= 64 ? most : (int64_t)((random_next(random) >> way) % ((uint64_t)most + 1));
}

static bool coin(struct random *random)
{
    return random_next(random) & 1;
}

/* Takes over `message`. */
static json_t *through_framing(json_t *message)
{
    struct framing server = {.is_client = false};
    struct framing client = {.is_client = true, .long_messages = true};
    ck_assert(framing_put(&server, "any", message));
    ck_assert(byte_queue_add(&client.in, server.out.bytes, server.out.length));
    ck_assert_int_eq(framing_take(&client, &message), FRAMING_MESSAGE);
    framing_free(&server);
    framing_free(&client);
    return message;
}

static json_t *through_iperf3(json_t *object)
{
    struct byte_queue queue = {0};
    ck_assert(iperf3_put_object(&queue, object));
    ck_assert_int_eq(iperf3_take_object(&queue, IPERF3_RESULTS_BYTES, &object), FRAMING_MESSAGE);
    free(queue.bytes);
    return object;
}

#define assert_same(member) ck_assert_msg(got.member == sent.member, "seed %d: " #member, seed)

static void preamble(struct random *random, int seed)
{
    struct preamble sent = {random_next(random), (uint16_t)random_next(random), WIRE_VERSION,
                            CONNECTION_DATA};
    uint8_t bytes[PREAMBLE_BYTES];
    preamble_encode(bytes, &sent);
    ck_assert(preamble_is_plausible(bytes, 1 + (size_t)up_to(random, PREAMBLE_BYTES - 1)));
    struct preamble got = preamble_decode(bytes);
    assert_same(token);
    assert_same(stream);
    assert_same(version);
    assert_same(kind);
}

static void udp_counts(struct random *random, int seed)
{
    size_t streams = 1 + (size_t)up_to(random, UDP_STREAMS_MAX - 1);
    struct udp_sent sent = {.duration = up_to(random, NEVER),
                            .burst = (uint64_t)up_to(random, INT32_MAX),
                            .blocked = coin(random)};
    for (size_t i = 0; i < streams; i++)
        sent.counts[i] = (uint64_t)up_to(random, LEDGER_LIMIT);
    json_t *message = through_framing(udp_sent_to_message(&sent, streams));
    struct fields fields = {message, NULL};
    struct udp_sent got = {0};
    udp_sent_from_message(&fields, streams, &got);
    ck_assert_pstr_eq(fields.bad, NULL);
    ck_assert_mem_eq(got.counts, sent.counts, sizeof sent.counts);
    assert_same(duration);
    assert_same(burst);
    assert_same(blocked);
    json_decref(message);
}

static void udp_report(struct random *random, int seed)
{
    struct udp_figures sent = {.received = (uint64_t)up_to(random, LEDGER_LIMIT),
                               .lost = (uint64_t)up_to(random, LEDGER_LIMIT),
                               .host_dropped = (uint64_t)up_to(random, LEDGER_LIMIT),
                               .duplicated = (uint64_t)up_to(random, LEDGER_LIMIT),
                               .span_s = nanos_to_seconds(up_to(random, 86400 * SECOND)),
                               .jitter_s = NAN,
                               .drops_at_least = coin(random)};
    sent.sent = sent.received + sent.lost + sent.host_dropped;
    json_t *message = through_framing(udp_figures_to_message(&sent));
    struct fields fields = {message, NULL};
    struct udp_figures got = udp_figures_from_message(&fields);
    ck_assert_pstr_eq(fields.bad, NULL);
    assert_same(sent);
    assert_same(received);
    assert_same(lost);
    assert_same(host_dropped);
    assert_same(duplicated);
    assert_same(span_s);
    assert_same(drops_at_least);
    ck_assert(isnan(got.jitter_s));

    json_put_count(message, "lost", (int64_t)sent.lost + 1);
    udp_figures_from_message(&fields);
    ck_assert_pstr_eq(fields.bad, "sent");
    json_decref(message);
}

static void iperf3_request(struct random *random, int seed)
{
    struct iperf3_parameters sent = {.time_s = up_to(random, IPERF3_TIME_MAX_S),
                                     .bytes = up_to(random, INT64_C(1) << 53),
                                     .streams = 1 + up_to(random, IPERF3_STREAMS_MAX - 1),
                                     .length = IPERF3_HEADER_BYTES + up_to(random, 65000),
                                     .window = up_to(random, 512 << 20),
                                     .tos = up_to(random, 255),
                                     .server_cpu = up_to(random, 64) - 1,
                                     .rate_bps = (double)up_to(random, INT64_C(1) << 50),
                                     .udp = coin(random),
                                     .reverse = coin(random)};
    json_t *object = through_iperf3(iperf3_parameters_encode(&sent));
    struct iperf3_parameters got;
    ck_assert_pstr_eq(iperf3_parameters_decode(object, &got), NULL);
    assert_same(time_s);
    assert_same(bytes);
    assert_same(streams);
    assert_same(length);
    assert_same(window);
    assert_same(tos);
    assert_same(server_cpu);
    assert_same(rate_bps);
    assert_same(udp);
    assert_same(reverse);
    json_decref(object);
}

static void iperf3_totals(struct random *random, int seed)
{
    struct iperf3_results sent = {.count = 1 + (size_t)up_to(random, STREAMS_MOST),
                                  .sent_any = true};
    for (size_t i = 0; i < sent.count; i++) {
        int64_t packets = up_to(random, INT64_C(1) << 53);
        sent.streams[i] = (struct iperf3_stream_result){up_to(random, INT64_C(1) << 53),
                                                        up_to(random, INT32_MAX) - 1, packets,
                                                        up_to(random, packets), .seconds = NAN};
    }
    json_t *object = through_iperf3(iperf3_results_encode(&sent));
    struct iperf3_results got;
    ck_assert_pstr_eq(iperf3_results_decode(object, sent.count, &got), NULL);
    for (size_t i = 0; i < sent.count; i++) {
        assert_same(streams[i].bytes);
        assert_same(streams[i].retransmits);
        assert_same(streams[i].packets);
        assert_same(streams[i].lost);
    }
    json_decref(object);
}

static void iperf3_header(struct random *random, int seed)
{
    bool is_long = coin(random);
    struct iperf3_datagram sent = {
        1 + (uint64_t)up_to(random, is_long ? INT64_MAX / 2 - 1 : UINT32_MAX - 1),
        up_to(random, UINT32_MAX * (SECOND / MICROSECOND)) * MICROSECOND};
    uint8_t bytes[IPERF3_HEADER_BYTES] = {0};
    iperf3_datagram_encode(bytes, &sent, is_long);
    struct iperf3_datagram got;
    ck_assert(iperf3_datagram_decode(bytes, sizeof bytes, is_long, &got));
    assert_same(sequence);
    assert_same(time);
}

/* Through a reflector as in RFC 8762, at any time until 2100. */
static void stamp(struct random *random, int seed)
{
    nanos wall = (nanos)(random_next(random) % (uint64_t)(4102444800 * SECOND));
    nanos held = up_to(random, 10 * SECOND);
    uint32_t sequence = (uint32_t)random_next(random);
    uint8_t request[STAMP_PACKET_BYTES];
    uint8_t answer[STAMP_PACKET_BYTES] = {0};
    stamp_encode_request(request, sequence, wall);
    put_big_endian(answer + 4, 8, stamp_time(wall + held));
    put_big_endian(answer + 16, 8, stamp_time(wall));
    memcpy(answer + 24, request, 14);
    struct stamp_reply got;
    ck_assert(stamp_decode_reply(answer, sizeof answer, &got));
    ck_assert_msg(got.sequence == sequence && llabs(got.sent_at - got.received_at - held) <= 1 &&
                      stamp_answers(&got, wall) && !stamp_answers(&got, wall + 2 * MILLISECOND),
                  "seed %d", seed);
}

static void time_in_a_record(struct random *random, int seed)
{
    nanos sent = (nanos)(random_next(random) % UINT64_C(9000000000000)) * MILLISECOND;
    nanos got = -1;
    json_t *record = json_object();
    json_put_time(record, "time", sent);
    ck_assert_msg(json_time_at(record, "time", &got) && got == sent, "seed %d", seed);
    json_decref(record);
}

static void (*const codecs[])(struct random *random, int seed) = {
    preamble,      udp_counts,    udp_report, iperf3_request,
    iperf3_totals, iperf3_header, stamp,      time_in_a_record};

START_TEST(any_values_come_back)
{
    for (int seed = 0; seed < SEEDS; seed++)
        codecs[_i](&(struct random){(uint64_t)seed}, seed);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_values_come_back, 0, COUNT_OF(codecs));
}
