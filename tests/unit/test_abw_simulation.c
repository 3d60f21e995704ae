/* The accuracy of sonde-abw, on random members of each family of paths in lab/simulation/. */
#include "base/macros.h"
#include "simulation/abw_families.h"
#include "stats/quantile.h"
#include "support/suite.h"

#include <inttypes.h>
#include <sonde/sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SEEDS = 60 };
static const double LEAST_IN_RANGE = 0.8; /* of the runs of any family */

enum finding { BATCHED = 1, SHAPER = 2, HOST_LIMITED = 4, VARIABLE_RATE = 8 };

/* Errors are shares of the capacity. */
static const struct scenario {
    const char *family;
    uint64_t seeds;
    double median_error, worst_error; /* of the available bandwidth */
    double capacity_error;            /* the median */
    unsigned findings;                /* those that nine runs in ten have... */
    unsigned either_way;              /* ...apart from these, which depend on the member */
} scenarios[] = {
    {"idle", 8, 0.005, 0.02, 0.005, 0, 0},
    {"one-link", 20, 0.03, 0.10, 0.005, 0, 0},
    {"constant-load", 8, 0.02, 0.05, 0.005, 0, 0},
    {"bursty", 40, 0.10, 0.60, 0.005, 0, 0},
    {"many-sources", 60, 0.06, 0.25, 0.005, 0, 0},
    {"two-links", 16, 0.06, 0.20, 0.02, 0, 0},
    {"full-link", 36, 0.06, 0.20, 0.02, 0, 0},
    {"batched", 12, 0.04, 0.12, 0.04, BATCHED, 0},
    {"slow", 12, 0.08, 0.30, 0.005, 0, 0},
    {"lossy", 10, 0.04, 0.12, 0.005, 0, 0},
    {"reordering", 8, 0.04, 0.12, 0.005, 0, 0},
    {"shallow-queue", 10, 0.05, 0.15, 0.005, 0, 0},
    {"small-mtu", 8, 0.04, 0.12, 0.005, 0, 0},
    {"stepped-clock", 10, 0.04, 0.12, 0.005, 0, 0},
    {"paused", 12, 0.04, 0.15, 0.005, 0, 0},
    {"noisy-timestamps", 24, 0.05, 0.50, 0.05, 0, BATCHED | VARIABLE_RATE},
    {"shaped", 20, 0.03, 0.35, 0.01, SHAPER, VARIABLE_RATE},
    {"policed", 30, 0.03, 0.12, 0.03, SHAPER, 0},
    {"policed-unclear", 30, 0.05, 0.60, 0.05, SHAPER, VARIABLE_RATE},
    {"fast", 20, 0.03, 0.12, 0.05, BATCHED, 0},
    {"100G-faster-hosts", 6, 0.03, 0.06, 0.05, BATCHED, 0},
    {"jumbo", 12, 0.03, 0.10, 0.08, 0, BATCHED},
    {"wifi", 20, 0.08, 0.45, 0.08, VARIABLE_RATE, 0},
    {"wifi-behind-wire", 30, 0.08, 0.50, 0.08, 0, BATCHED | VARIABLE_RATE},
    {"grants", 20, 0.03, 0.15, 0.03, VARIABLE_RATE, SHAPER},
    {"cellular", 30, 0.10, 0.70, 0.10, VARIABLE_RATE, 0},
    {"blocks", 12, 0.06, 0.15, 0.005, 0, 0},
    {"windows", 20, 0.06, 0.30, 0.005, 0, 0},
    {"pairs", 60, 0.12, 0.55, 0.005, 0, 0},
    {"batched-pairs", 20, 0.08, 0.40, 0.15, BATCHED, 0},
    {"radio-pairs", 60, 0.15, 0.90, 0.15, VARIABLE_RATE, 0},
    {"paused-pairs", 40, 0.12, 0.75, 0.02, 0, 0},
};

struct run {
    struct abw_outcome outcome;
    struct bandwidth got;
    double capacity, available; /* the truth */
};

static struct run run_scenario(const struct abw_scenario *scenario)
{
    struct abw_outcome outcome = abw_simulate(scenario);
    return (struct run){outcome, outcome.bandwidth, outcome.true_capacity, outcome.true_available};
}

static struct run run_member(const char *family, uint64_t seed)
{
    struct abw_scenario scenario = abw_family_member(abw_family_find(family), seed);
    return run_scenario(&scenario);
}

static struct run run_path(const char *path, struct plan_limits limits)
{
    struct abw_scenario scenario = {.hosts.send_cost = 3 * MICROSECOND, .limits = limits};
    ck_assert_ptr_null(path_spec_parse(&scenario.path, path));
    return run_scenario(&scenario);
}

static const struct plan_limits ADAPTIVE = {.packet_size = 1500};
static const struct plan_limits PAIRS = {.packet_size = 1500, .pairs = 20};

static unsigned findings(const struct bandwidth *got)
{
    return (got->batched ? BATCHED : 0U) | (got->bucket_bytes > 0 ? SHAPER : 0U) |
           (got->limit ? HOST_LIMITED : 0U) | (got->variable_rate ? VARIABLE_RATE : 0U);
}

START_TEST(each_family_is_measured_within_its_tolerance)
{
    const struct scenario *row = &scenarios[_i];
    double errors[MOST_SEEDS];
    double capacity_errors[MOST_SEEDS];
    double in_range = 0;
    double as_expected = 0;
    for (uint64_t seed = 1; seed <= row->seeds; seed++) {
        struct run run = run_member(row->family, seed);
        errors[seed - 1] = fabs(run.got.available_bps - run.available) / run.capacity;
        capacity_errors[seed - 1] = fabs(run.got.capacity_bps / run.capacity - 1);
        ck_assert_msg(errors[seed - 1] <= row->worst_error, "%s, seed %" PRIu64 ": %g for %g of %g",
                      row->family, seed, run.got.available_bps, run.available, run.capacity);
        ck_assert_msg((double)run.outcome.bytes <=
                          fmax(PLAN_LEAST_BUDGET, 0.011 * run.capacity / 8),
                      "%s, seed %" PRIu64 ": %zu bytes", row->family, seed, run.outcome.bytes);
        ck_assert_msg(run.outcome.seconds < 10, "%s, seed %" PRIu64 ": %g s", row->family, seed,
                      run.outcome.seconds);
        in_range += run.got.low_bps <= run.available && run.available <= run.got.high_bps;
        as_expected += (findings(&run.got) & ~row->either_way) == row->findings;
    }
    double runs = (double)row->seeds;
    double error = quantile(errors, row->seeds, 0.5);
    double capacity_error = quantile(capacity_errors, row->seeds, 0.5);
    ck_assert_msg(error <= row->median_error && capacity_error <= row->capacity_error &&
                      in_range >= LEAST_IN_RANGE * runs && as_expected >= 0.9 * runs,
                  "%s, seeds 1 to %g: error %.3f, of capacity %.3f, %g in range, %g with the right "
                  "findings",
                  row->family, runs, error, capacity_error, in_range, as_expected);
}

START_TEST(a_fast_path_is_measured_or_given_a_true_lower_bound)
{
    static const char *const families[] = {"40G", "100G", "slow-hosts"};
    const char *family = families[_i];
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct run run = run_member(family, seed);
        bool bounded = run.got.capacity_bps <= 1.05 * run.capacity &&
                       !(run.got.low_bps > run.available + 0.05 * run.capacity);
        bool measured = run.got.capacity_bps > 0.75 * run.capacity &&
                        run.got.capacity_bps < 1.15 * run.capacity &&
                        fabs(run.got.available_bps - run.available) < 0.1 * run.capacity;
        ck_assert_msg(run.got.limit ? bounded : measured,
                      "%s, seed %" PRIu64 ": %g of %g for %g of %g", family, seed,
                      run.got.available_bps, run.got.capacity_bps, run.available, run.capacity);
    }
}

START_TEST(a_capacity_that_is_far_off_comes_with_a_range_that_holds_it)
{
    const char *family = _i ? "batched" : "noisy-timestamps";
    for (uint64_t seed = 1; seed <= 24; seed++) {
        struct run run = run_member(family, seed);
        bool near = fabs(run.got.capacity_bps / run.capacity - 1) < 0.15;
        bool admitted = run.got.capacity_uncertain &&
                        run.got.capacity_low_bps < 1.05 * run.capacity &&
                        run.got.capacity_high_bps > 0.95 * run.capacity;
        bool bounded = run.got.limit && run.got.capacity_bps < run.capacity;
        ck_assert_msg(near || admitted || bounded, "%s, seed %" PRIu64 ": %g for %g", family, seed,
                      run.got.capacity_bps, run.capacity);
    }
}

START_TEST(a_slow_sender_gives_its_own_rate_as_a_lower_bound)
{
    struct run run = run_path("rate=100G rtt=2ms", ADAPTIVE);
    ck_assert(run.got.limit == LIMIT_SENDER && run.got.unsaturated);
    ck_assert_double_eq_tol(run.got.capacity_bps, 4e9, 0.1e9);
}

START_TEST(buckets_from_2_to_256_kb_give_the_sustained_rate)
{
    char path[80];
    snprintf(path, sizeof path, "rate=20M bucket=%dK peak=1G rtt=20ms", 2 << _i);
    struct run run = run_path(path, ADAPTIVE);
    ck_assert_msg(run.got.bucket_bytes > 0, "%s: no shaper", path);
    ck_assert_double_eq_tol(run.got.capacity_bps, 20e6, 0.5e6);
    ck_assert_double_eq_tol(run.got.available_bps, 20e6, 1e6);
}

START_TEST(a_larger_budget_finds_a_larger_bucket_and_the_default_says_what_it_tested)
{
    const char *path = _i ? "rate=1G rate=100M bucket=3M queue=100ms rtt=20ms"
                          : "rate=1G rate=20M bucket=3M queue=0 rtt=20ms";
    struct run plain = run_path(path, ADAPTIVE);
    ck_assert(isnan(plain.got.bucket_bytes));
    ck_assert(plain.got.tested_burst_bytes > 256 << 10 && plain.got.tested_burst_bytes < 3 << 20);
    struct run large = run_path(path, (struct plan_limits){1500, .budget_bytes = 12 << 20});
    ck_assert_int_eq(large.got.policed, !_i);
    ck_assert_double_eq_tol(large.got.capacity_bps / large.capacity, 1, 0.05);
    ck_assert_double_eq_tol(large.got.bucket_bytes / (3 << 20), 1, 0.15);
}

static void check_debug_line(void *done, sonde_debug_level level, const char *line)
{
    (void)level;
    ck_assert_msg(!strstr(line, "(null)"), "%s", line);
    *(bool *)done |= strstr(line, "rate-limited link") && strstr(line, "next: done");
}

START_TEST(the_debug_output_names_a_policer_and_its_stages)
{
    bool done = false;
    sonde_set_debug(SONDE_DEBUG_STEP, check_debug_line, &done);
    run_path("rate=1G rate=100M rtt=20ms", ADAPTIVE);
    run_path("rate=1G rate=20M bucket=64K queue=0 rtt=20ms", ADAPTIVE);
    sonde_set_debug(SONDE_DEBUG_STEP, NULL, NULL);
    ck_assert(done);
}

START_TEST(a_bucket_of_barely_one_packet_is_named)
{
    struct run run = run_path("rate=100M bucket=1600 peak=1G rtt=20ms", ADAPTIVE);
    ck_assert(run.got.bucket_bytes >= 1500 && round(run.got.bucket_bytes) <= 1600);
    ck_assert_double_eq_tol(run.got.capacity_bps, 100e6, 2e6);
}

START_TEST(a_bucket_that_the_first_bursts_empty_is_found_too)
{
    struct run run = run_path("rate=1M bucket=16K peak=1G queue=2s rtt=1ms", ADAPTIVE);
    ck_assert(run.got.bucket_bytes > 0);
    ck_assert_double_eq_tol(run.got.capacity_bps, 1e6, 0.03e6);
}

START_TEST(a_first_packet_that_is_always_late_is_no_bucket)
{
    struct abw_scenario scenario = {
        .hosts = {.send_cost = 3 * MICROSECOND, .slow_start = 60 * MICROSECOND},
        .limits = ADAPTIVE};
    ck_assert_ptr_null(path_spec_parse(&scenario.path, _i ? "rate=1G rate=100M load=30% rtt=20ms"
                                                          : "rate=1G rate=100M rtt=20ms"));
    struct run run = run_scenario(&scenario);
    ck_assert(isnan(run.got.bucket_bytes));
    ck_assert_double_eq_tol(run.got.capacity_bps, 100e6, 1e6);
}

static const struct {
    const char *family;
    uint64_t seed;
} like_buckets[] = {
    {"bursty", 302}, /* a burst begins in the middle of two long trains in a row */
    {"bursty", 373},
    {"shallow-queue", 1045}, /* a busy link overflows after as many packets each time */
    {"slow", 1004},
    {"slow", 1100},
    {"paused", 1090},       /* a cold receiver is late with the first small packets */
    {"paused-pairs", 1024}, /* a pause bunches the first train */
    {"batched", 1062},      /* only small packets come close enough to share an interrupt */
    {"cellular", 1042},     /* the rate falls by itself in the middle of two trains */
    {"cellular", 1098},
};

START_TEST(what_only_looks_like_a_bucket_is_not_named_one)
{
    struct run run = run_member(like_buckets[_i].family, like_buckets[_i].seed);
    ck_assert(isnan(run.got.bucket_bytes));
    ck_assert_double_eq_tol(run.got.capacity_bps / run.capacity, 1,
                            run.got.variable_rate ? 0.3 : 0.02);
}

/* The confirming train finds the shaper empty; the policer is behind a link with a queue. */
START_TEST(a_bucket_is_found_beside_other_queues)
{
    struct run run = _i ? run_member("policed", 1190) : run_member("shaped", 1007);
    ck_assert(run.got.bucket_bytes > 0 && run.got.policed == _i);
    ck_assert_double_eq_tol(run.got.capacity_bps / run.capacity, 1, 0.1);
}

/* A bucket of under four packets is not always found, but then the range must say so. */
START_TEST(a_shaper_with_a_short_queue_is_not_read_as_the_wire)
{
    struct abw_scenario scenario =
        abw_family_member(abw_family_find("shaped-short-queue"), (uint64_t)_i);
    struct run run = run_scenario(&scenario);
    ck_assert_double_le(run.got.low_bps, 1.1 * run.available);
    if (scenario.path.hops[1].bucket < 12000)
        return;
    ck_assert(run.got.bucket_bytes > 0);
    ck_assert_double_eq_tol(run.got.capacity_bps / run.capacity, 1, 0.05);
}

/* The gap in which it runs out is the same in every train, like a faster link's packet time. */
START_TEST(a_bucket_of_two_packets_and_a_half_does_not_raise_the_capacity)
{
    struct run run = run_member("shaped", 1048);
    ck_assert_double_eq_tol(run.got.capacity_bps / run.capacity, 1, 0.02);
}

START_TEST(a_fast_switch_with_a_small_buffer_is_no_policer)
{
    struct run run = run_member("fast-shallow", _i ? (uint64_t)_i : 1078);
    ck_assert(isnan(run.got.bucket_bytes));
}

START_TEST(a_bucket_that_cannot_be_confirmed_stays_in_the_range)
{
    struct run run = run_path(_i ? "rate=1G rate=20M bucket=4K queue=0 rtt=20ms"
                                 : "rate=1G rate=50M bucket=256K peak=100M queue=50ms rtt=20ms",
                              ADAPTIVE);
    ck_assert(!run.got.settled && run.got.held_to_bps > 0);
    ck_assert(!(run.got.low_bps > 1.01 * run.available));
}

/* As tbf does to those that are longer than its queue. A few lost bursts may be chance. */
START_TEST(bursts_that_are_dropped_whole_end_the_offload)
{
    enum { BURST = 32, COUNT = 4 * BURST };
    struct train_round round = {.count = 1};
    round.trains[0] = (struct train){.count = COUNT, .size = 1500, .burst = BURST};
    struct packet_times times[COUNT];
    for (nanos i = 0; i < COUNT; i++)
        times[i] = (struct packet_times){SECOND + i, i / BURST < _i ? NO_TIME : SECOND + i};
    struct train_samples *samples = calloc(1, sizeof *samples);
    samples_add(samples, &round, times);
    ck_assert_int_eq(samples->bursts_held, _i > 2);
    free(samples);
}

START_TEST(pairs_go_on_as_trains_on_a_link_that_sends_in_grants)
{
    struct run run = run_path("rate=1G rate=20M grant=2ms queue=200ms rtt=40ms", PAIRS);
    ck_assert(run.got.variable_rate);
    ck_assert_double_eq_tol(run.got.available_bps, 20e6, 2e6);
}

START_TEST(hosts_that_keep_pausing_do_not_make_an_idle_path_look_loaded)
{
    struct abw_scenario scenario = {
        .hosts = {.send_cost = 3 * MICROSECOND, .pause = 3 * MILLISECOND, .pause_share = 1},
        .limits = {1500, .time = _i % 2 ? 500 * MILLISECOND : 0}};
    ck_assert_ptr_null(path_spec_parse(&scenario.path, "rate=1G rate=10M rtt=40ms"));
    scenario.path.seed = (uint64_t)_i;
    struct run run = run_scenario(&scenario);
    ck_assert(run.got.hosts_paused);
    ck_assert_msg(isnan(run.got.available_bps) || run.got.high_bps > 0.98 * run.available,
                  "seed %d: at most %g", _i, run.got.high_bps);
}

START_TEST(a_train_that_a_pause_held_whole_gives_no_false_lower_bound)
{
    struct abw_scenario scenario =
        abw_family_member(abw_family_find("paused-pairs"), _i ? 1005 : 1114);
    scenario.hosts.pause = 3 * MILLISECOND;
    scenario.hosts.pause_share = 1;
    struct run run = run_scenario(&scenario);
    ck_assert(run.got.limit);
    ck_assert_double_le(run.got.capacity_bps, run.capacity);
}

START_TEST(jumbo_packets_are_kept_for_paths_that_need_them)
{
    struct plan_limits jumbo = {9000, .start_small = true};
    struct run gigabit = run_path("rate=1G load=30% rtt=10ms batch=100us", jumbo);
    ck_assert_uint_le(gigabit.outcome.bytes, (size_t)PLAN_DEFAULT_PACKETS * 1500);
    struct run faster = run_path("rate=10G rtt=10ms", jumbo);
    ck_assert_uint_eq(faster.outcome.packet_size, 9000);
    ck_assert_double_eq_tol(faster.got.capacity_bps, 10e9, 0.2e9);
}

START_TEST(the_budget_is_kept_and_buys_a_narrower_range)
{
    const char *path = "rate=1G rate=100M load=50% rtt=20ms";
    struct run small = run_path(path, (struct plan_limits){1500, .budget_bytes = 300000});
    struct run large = run_path(path, (struct plan_limits){1500, .budget_bytes = 5000000});
    ck_assert_uint_le(small.outcome.bytes, 300000);
    ck_assert_uint_le(large.outcome.bytes, 5000000);
    ck_assert_double_lt(large.got.high_bps - large.got.low_bps,
                        0.7 * (small.got.high_bps - small.got.low_bps));
}

START_TEST(pairs_send_twice_their_number_of_packets)
{
    static const size_t counts[] = {PLAN_FEWEST_PAIRS, 7, 20, 33, PLAN_MOST_PAIRS};
    struct run run =
        run_path("rate=1G rate=10M rtt=20ms", (struct plan_limits){1500, .pairs = counts[_i]});
    ck_assert_uint_eq(run.outcome.packets, 2 * counts[_i]);
    ck_assert_double_eq_tol(run.got.capacity_bps, 10e6, 0.1e6);
    ck_assert_double_eq_tol(run.got.available_bps, 10e6, 0.5e6);
}

START_TEST(pairs_see_load_through_batches_with_a_third_of_the_budget)
{
    struct run run = run_path("rate=1G rate=1G load=50% rtt=20ms batch=100us", PAIRS);
    ck_assert(run.got.batched);
    ck_assert(run.got.capacity_uncertain || fabs(run.got.capacity_bps - 1e9) < 0.2e9);
    ck_assert_double_eq_tol(run.got.available_bps, 0.5e9, 0.15e9);
    ck_assert_uint_le(run.outcome.bytes, PLAN_LEAST_BUDGET / 3);
}

START_TEST(a_slow_receiver_and_a_small_socket_are_named)
{
    struct abw_scenario scenario = abw_family_member(abw_family_find("40G"), 1);
    scenario.hosts.receive_cost = _i ? 0 : 3 * MICROSECOND;
    scenario.hosts.socket_bytes = _i ? 40000 : 0;
    struct run run = run_scenario(&scenario);
    ck_assert_int_eq(run.got.limit, _i ? LIMIT_SOCKET : LIMIT_RECEIVER);
    ck_assert_double_lt(run.got.capacity_bps, run.capacity);
}

START_TEST(no_train_builds_a_long_queue)
{
    static const char *const links[] = {"3M", "4M load=70%", "10M load=50%", "5M grant=4ms",
                                        "60M wifi=30%"};
    char path[80];
    snprintf(path, sizeof path, "rtt=30ms rate=1G rate=%s queue=2s", links[_i]);
    ck_assert_double_le(run_path(path, ADAPTIVE).outcome.longest_queue, 0.125);
}

START_TEST(a_varying_link_has_no_cross_traffic_and_survives_stalls)
{
    struct run run = run_path(
        "rtt=40ms rate=1G rate=20M queue=3s grant=2ms vary=30% stall=1s stall-gap=1s", ADAPTIVE);
    ck_assert(run.got.variable_rate);
    ck_assert_double_eq(run.got.available_bps, run.got.capacity_bps);
    ck_assert(run.got.low_bps <= run.available && run.available <= run.got.high_bps);
}

START_TEST(a_path_that_delivers_nothing_gives_nothing_and_ends)
{
    struct run run = run_path("rate=10M loss=100% rtt=20ms", _i ? PAIRS : ADAPTIVE);
    ck_assert(isnan(run.got.capacity_bps) && isnan(run.got.available_bps));
    ck_assert_uint_lt(run.outcome.packets, 40);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bursts_that_are_dropped_whole_end_the_offload, 0, 5);
    tcase_add_loop_test(tests, a_bucket_that_cannot_be_confirmed_stays_in_the_range, 0, 2);
    tcase_add_loop_test(tests, a_fast_switch_with_a_small_buffer_is_no_policer, 0, 30);
    tcase_add_test(tests, a_bucket_of_two_packets_and_a_half_does_not_raise_the_capacity);
    tcase_add_loop_test(tests, a_shaper_with_a_short_queue_is_not_read_as_the_wire, 1, 31);
    tcase_add_loop_test(tests, each_family_is_measured_within_its_tolerance, 0,
                        COUNT_OF(scenarios));
    tcase_add_loop_test(tests, a_fast_path_is_measured_or_given_a_true_lower_bound, 0, 3);
    tcase_add_loop_test(tests, a_capacity_that_is_far_off_comes_with_a_range_that_holds_it, 0, 2);
    tcase_add_test(tests, a_slow_sender_gives_its_own_rate_as_a_lower_bound);
    tcase_add_loop_test(tests, buckets_from_2_to_256_kb_give_the_sustained_rate, 0, 8);
    tcase_add_loop_test(
        tests, a_larger_budget_finds_a_larger_bucket_and_the_default_says_what_it_tested, 0, 2);
    tcase_add_test(tests, the_debug_output_names_a_policer_and_its_stages);
    tcase_add_test(tests, a_bucket_of_barely_one_packet_is_named);
    tcase_add_test(tests, a_bucket_that_the_first_bursts_empty_is_found_too);
    tcase_add_loop_test(tests, a_first_packet_that_is_always_late_is_no_bucket, 0, 2);
    tcase_add_loop_test(tests, what_only_looks_like_a_bucket_is_not_named_one, 0,
                        COUNT_OF(like_buckets));
    tcase_add_loop_test(tests, a_bucket_is_found_beside_other_queues, 0, 2);
    tcase_add_test(tests, pairs_go_on_as_trains_on_a_link_that_sends_in_grants);
    tcase_add_loop_test(tests, hosts_that_keep_pausing_do_not_make_an_idle_path_look_loaded, 0, 6);
    tcase_add_loop_test(tests, a_train_that_a_pause_held_whole_gives_no_false_lower_bound, 0, 2);
    tcase_add_test(tests, jumbo_packets_are_kept_for_paths_that_need_them);
    tcase_add_test(tests, the_budget_is_kept_and_buys_a_narrower_range);
    tcase_add_loop_test(tests, pairs_send_twice_their_number_of_packets, 0, 5);
    tcase_add_test(tests, pairs_see_load_through_batches_with_a_third_of_the_budget);
    tcase_add_loop_test(tests, a_slow_receiver_and_a_small_socket_are_named, 0, 2);
    tcase_add_loop_test(tests, no_train_builds_a_long_queue, 0, 5);
    tcase_add_test(tests, a_varying_link_has_no_cross_traffic_and_survives_stalls);
    tcase_add_loop_test(tests, a_path_that_delivers_nothing_gives_nothing_and_ends, 0, 2);
}
