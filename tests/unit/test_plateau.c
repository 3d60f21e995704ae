/* Quick TCP against simulated transfers on random paths. SONDE_VERBOSE=1 prints every run. */
#include "base/macros.h"
#include "base/random.h"
#include "stats/quantile.h"
#include "support/suite.h"
#include "support/tcp_simulation.h"

#include <stdio.h>
#include <stdlib.h>

#define LONG_TEST (20 * SECOND)

enum { CLEAN_PATHS = 40, BAD_PATHS = 30, SETUP_ROUND_TRIPS = 5, BLOCK_ROUNDS = 4 };

static double between(struct random *random, double least, double most)
{
    return least * pow(most / least, random_uniform(random));
}

static double pipe_packets(const struct path_spec *path)
{
    return path->hops[0].rate_bps * nanos_to_seconds(path->delay) / 8 / SIMULATED_PACKET;
}

static double payload_bps(const struct path_spec *path)
{
    return path->hops[0].rate_bps * SIMULATED_MSS / SIMULATED_PACKET;
}

static struct tcp_scenario random_path(struct random *random, enum stack_kind stack,
                                       double most_bps)
{
    struct tcp_scenario scenario = {.stack = stack, .streams = 1};
    struct path_spec *path = &scenario.path;
    path->seed = random_next(random);
    path->hop_count = 1;
    path->hops[0].rate_bps = between(random, 20e6, most_bps);
    path->delay = nanos_from_seconds(between(random, 0.01, 0.2));
    path->hops[0].queue = (nanos)((double)path->delay * between(random, 1, 2));
    scenario.autotuning = (nanos)((double)path->delay * between(random, 3, 8));
    scenario.early_exit = pipe_packets(path) * between(random, 1, 3);
    return scenario;
}

static struct tcp_outcome run(const char *name, size_t index, const struct tcp_scenario *scenario)
{
    struct tcp_outcome outcome = simulate_tcp(scenario);
    double link = payload_bps(&scenario->path);
    if (getenv("SONDE_VERBOSE"))
        fprintf(stderr,
                "%s %zu: stack %d, %.0f Mbit/s, %.0f ms: kind %d after %.2f s, %.3f of the link; "
                "long %.3f +- %.3f\n",
                name, index, scenario->stack, link / 1e6,
                1e3 * nanos_to_seconds(scenario->path.delay), outcome.kind, outcome.quick_s,
                outcome.quick_bps / link, outcome.long_bps / link, outcome.long_spread_bps / link);
    return outcome;
}

static double share_of_allowed_time(const struct tcp_scenario *scenario,
                                    const struct tcp_outcome *outcome)
{
    double rtt = nanos_to_seconds(scenario->path.delay);
    return (outcome->quick_s + SETUP_ROUND_TRIPS * rtt) / (1 + 25 * rtt);
}

START_TEST(reads_clean_paths_soon_and_cheaply)
{
    struct random random = {(uint64_t)_i};
    double errors[CLEAN_PATHS], costs[CLEAN_PATHS], times[CLEAN_PATHS];
    for (size_t i = 0; i < CLEAN_PATHS; i++) {
        struct tcp_scenario scenario = random_path(&random, (enum stack_kind)_i, 1e9);
        struct tcp_outcome outcome = run("clean", i, &scenario);
        errors[i] = fabs(outcome.quick_bps / payload_bps(&scenario.path) - 1);
        costs[i] = 8 * outcome.quick_bytes / (20 * scenario.path.hops[0].rate_bps);
        times[i] = share_of_allowed_time(&scenario, &outcome);
        ck_assert_msg(outcome.kind == PLATEAU_NONE || errors[i] <= 0.03, "path %zu: off by %.3f", i,
                      errors[i]);
    }
    ck_assert_double_le(quantile(errors, CLEAN_PATHS, 0.5), 0.005);
    ck_assert_double_le(quantile(costs, CLEAN_PATHS, 0.5), 0.07);
    /* Reno halves its window, and can then take minutes to fill a long path again. */
    double share = _i == STACK_RENO ? 0.75 : 1;
    ck_assert_double_le(quantile(costs, CLEAN_PATHS, share), 0.15);
    ck_assert_double_le(quantile(times, CLEAN_PATHS, share), 1);
}

/* What a stall holds up arrives right after it, and the link has been full all along. */
START_TEST(reads_through_stalled_acknowledgements)
{
    struct random random = {40 + (uint64_t)_i};
    double times[CLEAN_PATHS];
    for (size_t i = 0; i < CLEAN_PATHS; i++) {
        struct tcp_scenario scenario = random_path(&random, (enum stack_kind)_i, 1e9);
        scenario.stall = (nanos)((double)scenario.path.delay * between(&random, 0.05, 0.25));
        scenario.stall_every = (nanos)((double)scenario.path.delay * between(&random, 2, 6));
        struct tcp_outcome outcome = run("stalls", i, &scenario);
        double error = fabs(outcome.quick_bps / payload_bps(&scenario.path) - 1);
        times[i] = share_of_allowed_time(&scenario, &outcome);
        ck_assert_msg(outcome.kind == PLATEAU_NONE || error <= 0.03, "path %zu: off by %.3f", i,
                      error);
    }
    ck_assert_double_le(quantile(times, CLEAN_PATHS, 1), 1);
}

START_TEST(waits_out_an_early_end_of_slow_start)
{
    struct random random = {10};
    for (size_t i = 0; i < CLEAN_PATHS; i++) {
        struct tcp_scenario scenario = random_path(&random, STACK_CUBIC, 500e6);
        scenario.early_exit = fmax(16, pipe_packets(&scenario.path) * between(&random, 0.02, 0.9));
        scenario.autotuning = (nanos)((double)scenario.path.delay * between(&random, 3, 14));
        struct tcp_outcome outcome = run("early exit", i, &scenario);
        ck_assert_msg(outcome.kind == PLATEAU_NONE ||
                          outcome.quick_bps >= 0.97 * payload_bps(&scenario.path),
                      "path %zu", i);
    }
}

START_TEST(settles_under_a_small_window)
{
    struct random random = {20 + (uint64_t)_i};
    for (size_t i = 0; i < BAD_PATHS; i++) {
        struct tcp_scenario scenario = random_path(&random, (enum stack_kind)_i, 1e9);
        double share = between(&random, 0.05, 0.7);
        scenario.receive_window = fmax(8, floor(pipe_packets(&scenario.path) * share));
        struct tcp_outcome outcome = run("window", i, &scenario);
        double truth =
            scenario.receive_window * 8 * SIMULATED_MSS / nanos_to_seconds(scenario.path.delay);
        ck_assert_msg(outcome.kind != PLATEAU_NONE, "path %zu", i);
        ck_assert_msg(fabs(outcome.quick_bps / truth - 1) <= 0.06, "path %zu", i);
    }
}

static const struct trouble {
    const char *name;
    double loss, queue_share, load;
    size_t streams, bucket;
    size_t misses; /* a second of a transfer cannot show all that chance has in store for it */
    bool competitor;
} troubles[] = {
    {"0.1% loss", .loss = 0.001, .misses = 2},
    {"1% loss", .loss = 0.01},
    {"shallow queue", .queue_share = 0.1},
    {"competitor", .competitor = true, .misses = 1},
    {"cross traffic", .load = 0.4, .misses = 2},
    {"8 streams", .streams = 8},
    {"80 streams", .streams = 80},
    {"token bucket", .bucket = 256 << 10},
};

static void cause_trouble(struct tcp_scenario *scenario, const struct trouble *trouble)
{
    struct hop_spec *hop = &scenario->path.hops[0];
    scenario->path.loss = trouble->loss;
    if (trouble->queue_share > 0)
        hop->queue = (nanos)((double)scenario->path.delay * trouble->queue_share);
    hop->cross.load = trouble->load;
    hop->bucket = trouble->bucket;
    hop->peak_bps = 10e9;
    scenario->streams = MAX(trouble->streams, 1);
    scenario->competitor = trouble->competitor;
    scenario->long_test = LONG_TEST;
}

/* Within two standard deviations of the long test's seconds, or 3% where it has no spread. */
START_TEST(agrees_with_a_long_test_or_does_not_settle)
{
    struct random random = {30 + (uint64_t)_i};
    size_t wrong = 0;
    for (size_t i = 0; i < BAD_PATHS; i++) {
        struct tcp_scenario scenario = random_path(&random, (enum stack_kind)(i % 3), 150e6);
        cause_trouble(&scenario, &troubles[_i]);
        struct tcp_outcome outcome = run(troubles[_i].name, i, &scenario);
        double allowed = fmax(2 * outcome.long_spread_bps, 0.03 * outcome.long_bps);
        wrong +=
            outcome.kind != PLATEAU_NONE && fabs(outcome.quick_bps - outcome.long_bps) > allowed;
    }
    ck_assert_msg(wrong <= troubles[_i].misses, "%s: %zu wrong", troubles[_i].name, wrong);
}

static void deliver_evenly(struct rounds *rounds, nanos until, uint64_t bytes_a_millisecond)
{
    struct flow_sample sample = rounds->open.end;
    sample.rtt = sample.min_rtt = 50 * MILLISECOND;
    while (sample.time < until) {
        sample.time += 10 * MILLISECOND;
        sample.delivered += 10 * bytes_a_millisecond;
        rounds_add(rounds, &sample);
    }
}

/* Rates as shares of the link's, for the rounds after a start-up that has begun to queue. */
static const struct {
    double shares[BLOCK_ROUNDS];
    bool is_full;
} courses[] = {
    {{1, 0.8, 1.2, 1}, true},   /* a stall, made up for */
    {{0.97, 1, 1, 1}, true},    /* the link fills within the first round */
    {{0.85, 1.15, 1, 1}, true}, /* a stall in that round */
    {{1, 0.8, 1, 1}, false},    /* what was missed stays missed */
    {{1, 1.2, 0.8, 1}, false},  /* nothing makes acknowledgements early */
};

START_TEST(a_stall_neither_delays_nor_moves_the_result)
{
    const double link_bps = 500e6;
    const nanos rtt = 100 * MILLISECOND;
    struct rounds *rounds = calloc(1, sizeof *rounds);
    struct flow_sample sample = {.min_rtt = rtt};
    for (size_t i = 0; i <= BLOCK_ROUNDS; i++) {
        double share = i ? courses[_i].shares[i - 1] : 0.5;
        sample.time += rtt;
        sample.delivered += (uint64_t)(share * link_bps / 8 * nanos_to_seconds(rtt));
        sample.rtt = i > 1 ? rtt * 3 / 2 : rtt;
        ck_assert(rounds_add(rounds, &sample));
    }
    struct plateau plateau = plateau_find(rounds, &(struct flow_traits){1, SIMULATED_MSS, true});
    ck_assert_int_eq(plateau.kind, courses[_i].is_full ? PLATEAU_FULL_LINK : PLATEAU_NONE);
    if (courses[_i].is_full)
        ck_assert_double_eq_tol(rate_between(&rounds->at[plateau.start], &rounds->open), link_bps,
                                0.001 * link_bps);
    free(rounds);
}

START_TEST(a_long_test_keeps_its_start_in_fixed_memory)
{
    static struct rounds rounds;
    deliver_evenly(&rounds, SECOND, 1000);
    deliver_evenly(&rounds, 3600 * SECOND, 1250000);
    size_t ramp = ramp_end(&rounds, &(struct flow_traits){.streams = 1});
    ck_assert_double_eq_tol(nanos_to_seconds(rounds.at[ramp].end.time), 1.05, 0.001);
    ck_assert_double_eq_tol(rate_between(&rounds.at[ramp], &rounds.open), 10e9, 1);
    ck_assert_double_eq_tol(rounds.peak_bps, 10e9, 1);
    ck_assert_double_eq_tol(nanos_to_seconds(rounds.peak_time), 1.05, 0.001);
}

/* Segments cross 128 kbit/s one by one, and are acknowledged so, or a loaded round trip's at once.
 */
START_TEST(the_peak_keeps_to_a_slow_link)
{
    static const uint64_t segment = 1448, bytes_a_second = 16000;
    const uint64_t clump = _i ? 20 * segment : segment;
    struct rounds *rounds = calloc(1, sizeof *rounds);
    struct flow_sample sample = {.rtt = 2 * SECOND, .min_rtt = 100 * MILLISECOND};
    while ((sample.time += 5 * MILLISECOND) < 30 * SECOND) {
        sample.delivered = bytes_a_second * (uint64_t)sample.time / SECOND / clump * clump;
        rounds_add(rounds, &sample);
    }
    ck_assert_double_eq_tol(rounds->peak_bps, 128e3, 0.1 * 128e3);
    free(rounds);
}

START_TEST(nothing_delivered_is_no_plateau)
{
    static struct rounds rounds;
    const struct flow_traits traits = {.streams = 1, .mss = SIMULATED_MSS};
    deliver_evenly(&rounds, 5 * SECOND, 0);
    ck_assert_int_eq(plateau_find(&rounds, &traits).kind, PLATEAU_NONE);
    ck_assert_uint_eq(ramp_end(&rounds, &traits), 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_clean_paths_soon_and_cheaply, STACK_RENO, STACK_BBR + 1);
    tcase_add_loop_test(tests, reads_through_stalled_acknowledgements, STACK_CUBIC, STACK_BBR + 1);
    tcase_add_test(tests, waits_out_an_early_end_of_slow_start);
    tcase_add_loop_test(tests, settles_under_a_small_window, STACK_RENO, STACK_BBR + 1);
    tcase_add_loop_test(tests, agrees_with_a_long_test_or_does_not_settle, 0, COUNT_OF(troubles));
    tcase_add_loop_test(tests, a_stall_neither_delays_nor_moves_the_result, 0, COUNT_OF(courses));
    tcase_add_test(tests, a_long_test_keeps_its_start_in_fixed_memory);
    tcase_add_loop_test(tests, the_peak_keeps_to_a_slow_link, 0, 2);
    tcase_add_test(tests, nothing_delivered_is_no_plateau);
}
