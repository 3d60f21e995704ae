#include "base/bytes.h"
#include "base/random.h"
#include "probes/rtt/estimate/round_trips.h"
#include "support/suite.h"
#include "wire/icmp_echo.h"
#include "wire/stamp.h"

static struct round_trips trips;

static void begin(size_t sent)
{
    ck_assert(round_trips_init(&trips, sent));
    trips.sent = sent;
}

static void answer(size_t request, uint64_t reflected)
{
    round_trips_add(&trips, request, (struct round_trip){.rtt = SECOND, .reflected = reflected});
}

static struct round_trip_figures end(bool surely_counts)
{
    struct round_trip_figures figures = round_trips_figures(&trips, surely_counts);
    round_trips_free(&trips);
    return figures;
}

START_TEST(a_handshake_is_late_or_repeated_by_the_quickest)
{
    static const struct {
        nanos ms[3];
        size_t received;
        nanos longest_ms;
    } cases[] = {{{2000, 2100, 2900}, 3, 2900},
                 {{2000, 3000, 2000}, 2, 2000},
                 {{1020, 20, 30}, 2, 30},
                 {{900, 1100, 1000}, 3, 1100}};
    begin(3);
    for (size_t i = 0; i < 3; i++)
        round_trips_add_handshake(&trips, i, cases[_i].ms[i] * MILLISECOND);
    ck_assert_uint_eq(trips.received, cases[_i].received);
    ck_assert_double_eq(end(false).max, nanos_to_seconds(cases[_i].longest_ms * MILLISECOND));
}

START_TEST(loss_is_split_as_it_happened)
{
    struct random random = {(uint64_t)_i};
    double out = random_uniform(&random) / 2;
    double back = random_uniform(&random) / 2;
    begin(500);
    size_t seen = 0;
    size_t lost_out = 0;
    size_t lost_back = 0;
    for (size_t i = 0; i < 500; i++) {
        if (random_uniform(&random) < out)
            continue;
        seen++;
        if (random_uniform(&random) < back)
            continue;
        answer(i, seen);
        lost_out = i + 1 - seen;
        lost_back = seen - trips.received;
    }
    struct round_trip_figures figures = end(true);
    ck_assert(figures.has_split);
    ck_assert_uint_eq(figures.lost_out, lost_out);
    ck_assert_uint_eq(figures.lost_back, lost_back);
}

START_TEST(loss_is_not_split_by_a_count_that_cannot_be_trusted)
{
    static const struct {
        uint64_t first, third;
        bool duplicate;
    } cases[] = {{1, 3, false}, {901, 902, false}, {1, 3, true}, {0, 0, false}};
    begin(3);
    answer(0, cases[_i].first);
    if (cases[_i].duplicate)
        answer(0, 2);
    answer(2, cases[_i].third);
    ck_assert_uint_eq(trips.received, 2);
    ck_assert(!end(cases[_i].duplicate).has_split);
}

START_TEST(jitter_is_by_direction_and_ignores_clock_offsets_and_steps)
{
    begin(100);
    for (size_t i = 0; i < 100; i++) {
        nanos out = (10 + 2 * (nanos)(i % 2)) * MILLISECOND;
        nanos offset = i < 50 ? 3600 * SECOND : -SECOND;
        round_trips_add(&trips, i,
                        (struct round_trip){.rtt = out + 5 * MILLISECOND,
                                            .one_way = {out + offset, 5 * MILLISECOND - offset},
                                            .has_one_way = true});
    }
    struct round_trip_figures figures = end(true);
    ck_assert_double_eq_tol(figures.one_way_jitter[0], 0.002, 1e-9);
    ck_assert_double_eq_tol(figures.one_way_jitter[1], 0, 1e-9);
    ck_assert_double_eq_tol(figures.jitter, 0.002, 1e-9);
    ck_assert_double_eq_tol(figures.min, 0.015, 1e-9);
    ck_assert_double_eq_tol(figures.mean, 0.016, 1e-9);
    ck_assert_double_eq_tol(figures.p95, 0.017, 1e-9);
}

START_TEST(stamp_times_are_read_in_both_formats_and_across_the_era)
{
    uint8_t bytes[STAMP_PACKET_BYTES] = {0};
    struct stamp_reply reply;
    nanos wrap = INT64_C(2085978496) * SECOND;
    ck_assert_uint_eq(stamp_time(wrap + SECOND / 2), UINT64_C(1) << 31);
    put_big_endian(bytes + 16, 8, stamp_time(wrap - SECOND / 4));
    put_big_endian(bytes + 4, 8, stamp_time(wrap + SECOND / 4));
    ck_assert(stamp_decode_reply(bytes, 38, &reply));
    ck_assert_int_eq(reply.sent_at - reply.received_at, SECOND / 2);

    bytes[12] = 0x40;
    put_big_endian(bytes + 16, 8, UINT64_C(7) << 32 | 999999000);
    put_big_endian(bytes + 4, 8, UINT64_C(8) << 32 | 1000);
    ck_assert(stamp_decode_reply(bytes, sizeof bytes, &reply));
    ck_assert_int_eq(reply.sent_at - reply.received_at, 2000);
    ck_assert(!stamp_decode_reply(bytes, 37, &reply));
}

START_TEST(an_icmp_reply_carries_the_whole_sequence_number)
{
    uint8_t bytes[ICMP_ECHO_BYTES];
    struct icmp_echo echo;
    icmp_echo_encode(bytes, true, &(struct icmp_echo){9, 70000});
    ck_assert(!icmp_echo_decode(bytes, sizeof bytes, true, &echo));
    bytes[0] = 0;
    ck_assert(icmp_echo_decode(bytes, sizeof bytes, true, &echo));
    ck_assert_uint_eq(echo.sequence, 70000);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_handshake_is_late_or_repeated_by_the_quickest, 0, 4);
    tcase_add_loop_test(tests, loss_is_split_as_it_happened, 0, 50);
    tcase_add_loop_test(tests, loss_is_not_split_by_a_count_that_cannot_be_trusted, 0, 4);
    tcase_add_test(tests, jitter_is_by_direction_and_ignores_clock_offsets_and_steps);
    tcase_add_test(tests, stamp_times_are_read_in_both_formats_and_across_the_era);
    tcase_add_test(tests, an_icmp_reply_carries_the_whole_sequence_number);
}
