/* Seeded properties of passive accounting. tests/e2e/test_flow.py has the file formats. */
#include "base/random.h"
#include "flow/analysis.h"
#include "flow/sequence.h"
#include "support/suite.h"

#include <netinet/in.h>
#include <pcap/dlt.h>
#include <stdlib.h>
#include <string.h>

enum { STREAM_BYTES = 4000 };

START_TEST(bytes_and_repeats_agree_with_a_bitmap_across_the_wrap)
{
    struct random random = {(uint64_t)_i};
    bool seen[STREAM_BYTES + 64] = {false};
    uint32_t first = UINT32_MAX - (uint32_t)(random_next(&random) % STREAM_BYTES);
    size_t spare = HOLES_PER_SPACE;
    struct sequence_space space = {0};
    if (_i % 2)
        sequence_begin(&space, first);
    int64_t unique = 0;
    for (int i = 0; i < 300; i++) {
        uint32_t at = (uint32_t)(random_next(&random) % STREAM_BYTES);
        uint32_t length = 1 + (uint32_t)(random_next(&random) % 60);
        bool repeats = false;
        for (uint32_t byte = at; byte < at + length; byte++) {
            repeats |= seen[byte];
            unique += !seen[byte];
            seen[byte] = true;
        }
        enum novelty novelty = sequence_add(&space, first + at, length, &spare);
        ck_assert_msg((novelty == SEGMENT_REPEATED) == repeats, "seed %d, step %d", _i, i);
        ck_assert_msg(sequence_bytes(&space) == unique, "seed %d, step %d", _i, i);
    }
    sequence_free(&space, &spare);
    ck_assert_uint_eq(spare, HOLES_PER_SPACE);
}

START_TEST(holes_count_once_acknowledged_even_beyond_the_memory_for_them)
{
    size_t spare = 8;
    struct sequence_space space = {0};
    for (uint32_t i = 0; i <= 100; i += 2)
        sequence_add(&space, i * 1000, 1000, &spare);
    ck_assert_int_eq(sequence_bytes(&space), 51000);
    ck_assert(sequence_acknowledge(&space, 101001));
    ck_assert_int_eq(sequence_bytes(&space), 101000);
    ck_assert(!sequence_acknowledge(&space, 101001));
    sequence_free(&space, &spare);
}

START_TEST(a_connection_counts_past_many_wraps)
{
    size_t spare = 0;
    struct sequence_space space = {0};
    for (uint32_t i = 0; i < 20000; i++)
        ck_assert_int_eq(sequence_add(&space, i << 20, 1 << 20, &spare), SEGMENT_NEW);
    ck_assert_int_eq(sequence_bytes(&space), INT64_C(20000) << 20);
}

START_TEST(a_damaged_frame_is_never_read_past_its_end)
{
    /* Tagged Ethernet, IPv6 with a hop-by-hop header, and TCP with 100 bytes that were not kept. */
    static const uint8_t sound[86] = {
        [12] = 0x81, [16] = 0x86, [17] = 0xdd, [18] = 0x60, [23] = 128, [58] = 6, [78] = 0x50};
    struct packet packet;
    ck_assert_int_eq(packet_decode(DLT_EN10MB, sound, sizeof sound, 186, &packet),
                     PACKET_TCP_OR_UDP);
    ck_assert_uint_eq(packet.payload_bytes, 100);

    struct random random = {1};
    for (int i = 0; i < 20000; i++) {
        size_t length = 1 + random_next(&random) % sizeof sound;
        uint8_t *frame = malloc(length);
        memcpy(frame, sound, length);
        frame[random_next(&random) % length] = (uint8_t)random_next(&random);
        enum packet_verdict verdict = packet_decode(DLT_EN10MB, frame, length, 186, &packet);
        free(frame);
        if (verdict == PACKET_TCP_OR_UDP)
            ck_assert_uint_le(packet.payload_bytes, UINT16_MAX);
    }
}

static void add_flow(void *sum, const struct flow *flow)
{
    flow_side_add(sum, &flow->sides[FORWARD]);
    flow_side_add(sum, &flow->sides[REVERSE]);
}

START_TEST(each_datagram_is_in_one_flow_however_they_are_merged_expired_and_evicted)
{
    struct random random = {(uint64_t)_i};
    struct analysis_plan plan = {
        .max_flows = 1 + _i, .idle = SECOND, .merge_window = SECOND, .by_connection = _i % 4 == 0};
    struct flow_side sent = {0};
    struct flow_side shown = {0};
    struct analysis analysis;
    ck_assert(analysis_init(&analysis, &plan, add_flow, &shown));
    struct packet packet = {.key.protocol = IPPROTO_UDP, .time = 1000 * SECOND};
    for (; sent.packets < 2000; sent.packets++, packet.fingerprint++) {
        for (size_t end = 0; end < 2; end++)
            packet.key.ends[end] = (struct endpoint){{(uint8_t)(random_next(&random) % 2)},
                                                     (uint16_t)(random_next(&random) % 4)};
        packet.time += (nanos)(random_next(&random) % (SECOND / 4)) - SECOND / 16;
        packet.payload_bytes = (uint32_t)(random_next(&random) % 1500);
        sent.bytes += packet.payload_bytes;
        connections_add_packet(&analysis.connections, &packet);
    }
    analysis_flush(&analysis);
    analysis_free(&analysis);
    ck_assert_int_eq(shown.packets, sent.packets);
    ck_assert_int_eq(shown.bytes, sent.bytes);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(
        tests, each_datagram_is_in_one_flow_however_they_are_merged_expired_and_evicted, 0, 40);
    tcase_add_loop_test(tests, bytes_and_repeats_agree_with_a_bitmap_across_the_wrap, 0, 40);
    tcase_add_test(tests, holes_count_once_acknowledged_even_beyond_the_memory_for_them);
    tcase_add_test(tests, a_connection_counts_past_many_wraps);
    tcase_add_test(tests, a_damaged_frame_is_never_read_past_its_end);
}
