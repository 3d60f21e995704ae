#include "probes/tcp/estimate/tally.h"
#include "stats/delay_histogram.h"
#include "support/suite.h"

enum { MSS = 1000 };
#define RTT (10 * MILLISECOND)

START_TEST(a_sender_carries_its_counters_across_2_to_the_32)
{
    struct tcp_reading reading = {.send_mss = MSS,
                                  .rtt = RTT,
                                  .bytes_acked = 17,
                                  .retransmits = UINT32_MAX - 5,
                                  .congestion_marks = UINT32_MAX};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    for (nanos i = 1; i <= 10; i++) {
        reading.bytes_acked += UINT64_C(3) << 40;
        reading.retransmits += UINT32_C(1) << 30;
        tcp_tally_sender(&tally, &reading, i * SECOND);
    }
    ck_assert_uint_eq(tally.delivered, UINT64_C(30) << 40);
    ck_assert_uint_eq(tally.retransmits, UINT64_C(10) << 30);
    reading.congestion_marks++;
    tcp_tally_sender(&tally, &reading, 11 * SECOND);
    ck_assert_uint_eq(tally.congestion_events, 11);
}

START_TEST(a_receiver_counts_what_waits_behind_a_hole_across_2_to_the_32)
{
    struct tcp_reading reading = {.receive_mss = MSS,
                                  .receive_memory = 20000,
                                  .segments_in = UINT32_MAX - 3,
                                  .out_of_order_in = UINT32_MAX - 1,
                                  .bytes_received = UINT32_MAX};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    reading.segments_in += 10;
    reading.out_of_order_in += 9;
    reading.bytes_received += MSS;
    tcp_tally_receiver(&tally, &reading, RTT);
    ck_assert_uint_eq(tally.delivered, 10000);
    ck_assert_uint_eq(tally.in_order, 1000);

    reading.segments_in++;
    reading.bytes_received += 10000;
    tcp_tally_receiver(&tally, &reading, 2 * RTT);
    ck_assert_uint_eq(tally.delivered, 11000);
    ck_assert_uint_eq(tally.congestion_events, 1);
}

START_TEST(a_receiver_does_not_jump_when_holes_fill_in_turn)
{
    struct tcp_reading reading = {.receive_mss = MSS};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    reading.segments_in = reading.out_of_order_in = 20;
    reading.receive_memory = 40 * MSS;
    tcp_tally_receiver(&tally, &reading, RTT);
    /* Two holes of one segment, each with ten behind it. */
    for (uint64_t filled = 1; filled <= 2; filled++) {
        reading.segments_in++;
        reading.bytes_received += UINT64_C(11) * MSS;
        reading.receive_memory -= 20 * MSS;
        tcp_tally_receiver(&tally, &reading, RTT + (nanos)filled);
        ck_assert_uint_eq(tally.delivered, (20 + filled) * MSS);
    }
}

START_TEST(short_segments_behind_a_hole_count_as_short)
{
    struct tcp_reading reading = {.send_mss = MSS, .rtt = RTT, .bytes_sent = 16, .bytes_acked = 17};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    reading.bytes_sent += 1000;
    reading.unacked = 10;
    reading.sacked = 9;
    tcp_tally_sender(&tally, &reading, RTT);
    ck_assert_uint_eq(tally.delivered, 900);
}

START_TEST(delivery_neither_stalls_nor_jumps_in_recovery)
{
    struct tcp_reading reading = {.send_mss = MSS, .rtt = RTT};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    reading.recovering = true;
    for (uint32_t i = 1; i <= 5; i++) {
        reading.sacked = 10 * i;
        reading.retransmits = i;
        tcp_tally_sender(&tally, &reading, i * RTT);
        ck_assert_uint_eq(tally.delivered, UINT64_C(10000) * i);
    }
    ck_assert_uint_eq(tally.congestion_events, 1);

    reading.sacked = 0; /* as after a timeout, if the peer has dropped what it held */
    tcp_tally_sender(&tally, &reading, 6 * RTT);
    ck_assert_uint_eq(tally.delivered, 50000);
    reading.bytes_acked = 60000;
    tcp_tally_sender(&tally, &reading, 7 * RTT);
    ck_assert_uint_eq(tally.delivered, 60000);
}

START_TEST(a_preamble_still_in_flight_is_not_payload)
{
    struct tcp_tally tally;
    tcp_tally_start(&tally, &(struct tcp_reading){.bytes_acked = 17});
    tcp_tally_sender(&tally, &(struct tcp_reading){.bytes_acked = 1}, RTT);
    ck_assert_uint_eq(tally.delivered, 0);
}

START_TEST(delay_quantiles_are_within_half_a_percent)
{
    static struct delay_histogram delays;
    ck_assert(isnan(delay_histogram_quantile(&delays, 0.5)));
    for (nanos i = 0; i <= 1000; i++)
        delay_histogram_add(&delays, i * MILLISECOND);
    ck_assert_double_eq_tol(delay_histogram_quantile(&delays, 0.5), 0.5, 0.0025);
    ck_assert_double_eq_tol(delay_histogram_quantile(&delays, 0.01), 0.01, 0.00005);
    delay_histogram_add(&delays, NEVER);
    ck_assert_double_ge(delay_histogram_quantile(&delays, 1), 100);
}

/* An older kernel gives the window as 0 throughout. */
START_TEST(a_window_that_closed_before_the_first_reading_counts_as_zero)
{
    struct tcp_reading reading = {.bytes_acked = 1000000, .has_peer_window = _i};
    struct tcp_tally tally;
    tcp_tally_start(&tally, &reading);
    tcp_tally_sender(&tally, &reading, SECOND);
    ck_assert_int_eq(tally.zero_window, _i ? SECOND : 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_window_that_closed_before_the_first_reading_counts_as_zero, 0, 2);
    tcase_add_test(tests, a_sender_carries_its_counters_across_2_to_the_32);
    tcase_add_test(tests, a_receiver_counts_what_waits_behind_a_hole_across_2_to_the_32);
    tcase_add_test(tests, a_receiver_does_not_jump_when_holes_fill_in_turn);
    tcase_add_test(tests, short_segments_behind_a_hole_count_as_short);
    tcase_add_test(tests, delivery_neither_stalls_nor_jumps_in_recovery);
    tcase_add_test(tests, a_preamble_still_in_flight_is_not_payload);
    tcase_add_test(tests, delay_quantiles_are_within_half_a_percent);
}
