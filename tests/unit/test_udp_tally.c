#include "base/macros.h"
#include "base/random.h"
#include "probes/udp/estimate/schedule.h"
#include "probes/udp/estimate/tally.h"
#include "probes/udp/messages.h"
#include "stats/quantile.h"
#include "support/suite.h"

#include <stdlib.h>

enum { COUNT = 3000, WINDOW = 256, MOST_HOLD = 40 };

struct arrivals {
    uint64_t order[2 * COUNT];
    size_t count;
};

/* Loses datagrams in runs, at the start and the end too, duplicates some and holds some back. */
static void mistreat(struct random *random, struct arrivals *arrivals)
{
    double loss = random_uniform(random) / 20;
    double duplicate = random_uniform(random) / 10;
    double reorder = random_uniform(random) / 10;
    arrivals->count = 0;
    for (uint64_t i = random_next(random) % 3; i < COUNT - 2; i++) {
        if (random_uniform(random) < loss) {
            i += random_next(random) % 8;
            continue;
        }
        arrivals->order[arrivals->count++] = i;
        if (random_uniform(random) < duplicate)
            arrivals->order[arrivals->count++] = i;
    }
    for (size_t i = 0; i + MOST_HOLD < arrivals->count; i++) {
        if (random_uniform(random) >= reorder)
            continue;
        uint64_t held = arrivals->order[i];
        for (size_t end = i + random_next(random) % MOST_HOLD; i < end; i++)
            arrivals->order[i] = arrivals->order[i + 1];
        arrivals->order[i] = held;
    }
}

/* The definitions, applied with unbounded memory. The `skipped` numbers before them are lost. */
static struct udp_figures count_slowly(const struct arrivals *arrivals, uint64_t skipped)
{
    struct udp_figures truth = {0};
    bool seen[COUNT] = {false};
    static uint64_t firsts[COUNT];
    for (size_t i = 0; i < arrivals->count; i++) {
        uint64_t sequence = arrivals->order[i];
        truth.duplicated += seen[sequence];
        if (seen[sequence])
            continue;
        seen[sequence] = true;
        size_t overtaker = 0;
        while (overtaker < truth.received && firsts[overtaker] < sequence)
            overtaker++;
        truth.reordered += overtaker < truth.received;
        truth.reorder_extent = MAX(truth.reorder_extent, truth.received - overtaker);
        firsts[truth.received++] = sequence;
    }
    truth.bursts = skipped > 0;
    truth.longest_burst = skipped;
    for (uint64_t i = 0, run = skipped; i < COUNT; i++) {
        run = seen[i] ? 0 : run + 1;
        truth.bursts += run == 1;
        truth.longest_burst = MAX(truth.longest_burst, run);
    }
    return truth;
}

START_TEST(the_ledger_agrees_with_the_definitions_also_across_32_bits)
{
    static struct arrivals arrivals;
    mistreat(&(struct random){(uint64_t)_i}, &arrivals);
    uint64_t first = _i % 2 ? (UINT64_C(1) << 32) - COUNT / 2 : 0;
    struct ledger ledger;
    ck_assert(ledger_init(&ledger, WINDOW));
    for (size_t i = 0; i < arrivals.count; i++)
        ledger_add(&ledger, first + arrivals.order[i]);
    struct udp_figures truth = count_slowly(&arrivals, first);
    struct bursts bursts = ledger_bursts(&ledger, first + COUNT);
    ck_assert_uint_eq(ledger.too_late, 0);
    ck_assert_uint_eq(ledger.received, truth.received);
    ck_assert_uint_eq(ledger.duplicated, truth.duplicated);
    ck_assert_uint_eq(ledger.reordered, truth.reordered);
    ck_assert_uint_eq(ledger.extent, truth.reorder_extent);
    ck_assert_uint_eq(bursts.count, truth.bursts);
    ck_assert_uint_eq(bursts.longest, truth.longest_burst);
    ledger_free(&ledger);
}

START_TEST(counts_add_up_whatever_the_peer_sends)
{
    struct random random = {(uint64_t)_i};
    size_t streams = 1 + random_next(&random) % UDP_STREAMS_MAX;
    struct udp_tally *tally = udp_tally_new(streams, MILLISECOND);
    for (nanos now = 0; now < 2000; now++) {
        struct udp_mark mark = {.stream = random_next(&random) % (streams + 1)};
        mark.sequence = random_next(&random) >> (63 - now / 32);
        mark.time = (nanos)random_next(&random);
        udp_tally_add(tally, &mark, now * MILLISECOND);
    }
    uint64_t sent[UDP_STREAMS_MAX];
    for (size_t i = 0; i < streams; i++)
        sent[i] = random_next(&random) % LEDGER_LIMIT;
    struct udp_figures figures = udp_tally_figures(tally, sent, random_next(&random) >> _i);
    ck_assert_uint_gt(figures.received, 0);
    ck_assert_uint_le(figures.lost, figures.sent);
    ck_assert_uint_eq(figures.sent, figures.received + figures.lost + figures.host_dropped);

    json_t *message = udp_figures_to_message(&figures);
    struct fields fields = {message, NULL};
    ck_assert_uint_eq(udp_figures_from_message(&fields).lost, figures.lost);
    ck_assert_ptr_null(fields.bad);
    json_object_set_new(message, "received", json_integer(0));
    udp_figures_from_message(&fields);
    ck_assert_str_eq(fields.bad, "sent");
    json_decref(message);
    udp_tally_free(tally);
}

START_TEST(an_arrival_behind_the_window_cancels_no_loss)
{
    struct ledger ledger;
    ck_assert(ledger_init(&ledger, WINDOW));
    ck_assert(ledger_add(&ledger, 0) && ledger_add(&ledger, 1000));
    ck_assert(!ledger_add(&ledger, 0));
    ck_assert_uint_eq(ledger.received, 2);
    ck_assert_uint_eq(ledger.too_late, 1);
    ledger_free(&ledger);
}

START_TEST(delay_quantiles_need_no_common_clock)
{
    struct random random = {(uint64_t)_i};
    static double delays[COUNT];
    struct transit *transit = calloc(1, sizeof *transit);
    nanos offset = (nanos)random_next(&random);
    for (size_t i = 0; i < COUNT; i++) {
        delays[i] = random_exponential(&random, 0.005);
        transit_add(transit, nanos_between(offset, nanos_from_seconds(delays[i])));
    }
    double least = quantile(delays, COUNT, 0);
    static const double shares[] = {0.5, 0.95, 1};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        ck_assert_double_eq_tol(transit_quantile(transit, shares[i]),
                                quantile(delays, COUNT, shares[i]) - least, 0.0002);
    free(transit);
}

START_TEST(intervals_go_by_arrival_time_and_jitter_by_stream)
{
    struct udp_tally *tally = udp_tally_new(2, SECOND);
    /* One stream is read long after the other, as after a pause of the receiver. */
    for (size_t stream = 0; stream < 2; stream++)
        for (nanos i = 0; i < 250; i++)
            if (i != 150)
                udp_tally_add(tally, &(struct udp_mark){stream, (uint64_t)i, i * 10 * MILLISECOND},
                              (i * 10 + i % 2 + (nanos)stream * 5) * MILLISECOND);
    struct udp_interval row;
    ck_assert(udp_tally_take_interval(tally, 1500 * MILLISECOND, &row));
    ck_assert_int_eq(row.received, 200);
    ck_assert_double_eq_tol(row.jitter_s, 0.001, 1e-9);
    ck_assert(!udp_tally_take_interval(tally, 1500 * MILLISECOND, &row));
    ck_assert(udp_tally_take_interval(tally, NEVER, &row));
    ck_assert(row.received == 198 && row.missing == 2);
    ck_assert(udp_tally_take_interval(tally, NEVER, &row));
    ck_assert_double_eq_tol(nanos_to_seconds(row.end), 2.5, 0.005);
    ck_assert(!udp_tally_take_interval(tally, NEVER, &row));
    udp_tally_free(tally);
}

START_TEST(a_stall_is_made_up_without_a_burst)
{
    struct schedule schedule;
    schedule_init(&schedule, 1000, SECOND, false, 0);
    nanos last = -SECOND;
    while (schedule.taken < schedule.total) {
        nanos now = schedule_due(&schedule) + (schedule.taken == 100 ? 50 * MILLISECOND : 0);
        ck_assert_int_ge(now - last, MILLISECOND / 2);
        schedule_advance(&schedule, 1, now);
        last = now;
    }
    ck_assert_int_eq(last, 999 * MILLISECOND);
}

START_TEST(poisson_gaps_are_exponential_and_keep_the_rate)
{
    struct schedule schedule;
    schedule_init(&schedule, 10000, 10 * SECOND, true, (uint64_t)_i);
    nanos last = 0;
    double long_gaps = 0;
    while (schedule.taken < schedule.total) {
        nanos now = schedule_due(&schedule);
        long_gaps += now - last > MILLISECOND;
        schedule_advance(&schedule, 1, now);
        last = now;
    }
    ck_assert_double_eq_tol(long_gaps / 10000, exp(-1), 0.015);
    ck_assert(last <= 10 * SECOND && last > 9980 * MILLISECOND);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_ledger_agrees_with_the_definitions_also_across_32_bits, 0, 60);
    tcase_add_loop_test(tests, counts_add_up_whatever_the_peer_sends, 0, 40);
    tcase_add_test(tests, an_arrival_behind_the_window_cancels_no_loss);
    tcase_add_loop_test(tests, delay_quantiles_need_no_common_clock, 0, 10);
    tcase_add_test(tests, intervals_go_by_arrival_time_and_jitter_by_stream);
    tcase_add_test(tests, a_stall_is_made_up_without_a_burst);
    tcase_add_loop_test(tests, poisson_gaps_are_exponential_and_keep_the_rate, 0, 3);
}
