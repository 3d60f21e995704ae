#include "base/macros.h"
#include "base/random.h"
#include "probes/tcp/rules/path.h"
#include "probes/tcp/rules/rules.h"
#include "record/findings.h"
#include "stats/token_bucket.h"
#include "support/suite.h"
#include "support/tcp_simulation.h"

#include <math.h>

enum { EVENTS = 4000, PACKET = 1500, SEEDS = 20 };

struct offer {
    double rate_bps, bucket_bytes; /* of the policer */
    double load;                   /* Poisson arrivals, in times that rate */
    double loss;                   /* at random, in front of it */
    double pause_s;                /* after each thousand packets */
};

static struct token_bucket fit(struct offer offer, uint64_t seed)
{
    static struct bucket_event events[EVENTS];
    struct random random = {seed};
    double time = 0;
    double tokens = offer.bucket_bytes;
    for (size_t i = 0; i < EVENTS; i++) {
        double gap = random_exponential(&random, 8 * PACKET / (offer.load * offer.rate_bps));
        gap += i % 1000 == 0 ? offer.pause_s : 0;
        time += gap;
        tokens = fmin(tokens + gap * offer.rate_bps / 8, offer.bucket_bytes);
        bool passes = random_uniform(&random) >= offer.loss && tokens >= PACKET;
        tokens -= passes ? PACKET : 0;
        events[i] = (struct bucket_event){time, passes ? PACKET : 0, !passes};
    }
    return token_bucket_fit(events, EVENTS);
}

static const struct offer policed[] = {
    {1e6, 15e3, 2, 0, 0}, {1e7, 1e5, 3, 0, 0},    {1e9, 1e6, 2, 0, 0},
    {1e7, 1e5, 3, 0, 10}, {1e8, 64e3, 1.3, 0, 0}, {1e7, 1e5, 3, 0.01, 0},
};

START_TEST(a_bucket_gives_its_rate_and_size)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct token_bucket got = fit(policed[_i], seed);
        ck_assert_msg(got.found && fabs(got.rate_bps / policed[_i].rate_bps - 1) < 0.02 &&
                          fabs(got.bytes / policed[_i].bucket_bytes - 1) < 0.15,
                      "seed %d: %g bit/s, %g bytes", (int)seed, got.rate_bps, got.bytes);
    }
}
END_TEST

static const struct offer unpoliced[] = {
    {1e7, 1e9, 1, 0, 0},   {1e7, 1e9, 1, 0.003, 0}, {1e7, 1e9, 1, 0.05, 0},
    {1e7, 1e9, 1, 0.5, 0}, {1e7, 1e9, 1, 0.05, 10}, {1e7, 3000, 3, 0, 0},
};

START_TEST(random_loss_and_a_plain_link_are_no_bucket)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct token_bucket got = fit(unpoliced[_i], seed);
        ck_assert_msg(!got.found && isnan(got.rate_bps), "seed %d", (int)seed);
    }
    ck_assert(!token_bucket_fit(NULL, 0).found);
}
END_TEST

/* Bursts of 100 packets at speeds that vary, with time between them for any bucket to refill. */
static struct token_bucket fit_bursts(struct offer offer, double speed_ratio, uint64_t seed)
{
    static struct bucket_event events[EVENTS];
    struct random random = {seed};
    double time = 0;
    double tokens = 0;
    double gap = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        if (i % 100 == 0) {
            gap = 8 * PACKET /
                  (offer.load * offer.rate_bps * pow(speed_ratio, random_uniform(&random)));
            time += offer.pause_s;
            tokens = offer.bucket_bytes;
        }
        time += gap;
        tokens = fmin(tokens + gap * offer.rate_bps / 8, offer.bucket_bytes);
        bool passes = random_uniform(&random) >= offer.loss && tokens >= PACKET;
        tokens -= passes ? PACKET : 0;
        events[i] = (struct bucket_event){time, passes ? PACKET : 0, !passes};
    }
    return token_bucket_fit_bursts(events, EVENTS);
}

START_TEST(only_bursts_of_several_speeds_give_a_rate)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct token_bucket got = fit_bursts((struct offer){1e7, 1e5, 10, 0, 1}, 10, seed);
        ck_assert_msg(got.found && fabs(log(got.rate_bps / 1e7)) <= log1p(got.error) &&
                          fabs(got.bytes / 1e5 - 1) < 0.05,
                      "seed %d: %g bit/s, %g bytes", (int)seed, got.rate_bps, got.bytes);
        ck_assert(!fit_bursts((struct offer){1e7, 1e5, 50, 0, 1}, 1, seed).found);
        ck_assert(!fit_bursts((struct offer){1e7, 1e9, 10, 0.003, 1}, 10, seed).found);
        ck_assert(!fit_bursts((struct offer){1e7, 1e9, 10, 0.1, 1}, 10, seed).found);
    }
}
END_TEST

START_TEST(a_rise_in_the_round_trip_rules_a_policer_out)
{
    struct token_bucket bucket = {true, 1e8, 1e5, 0};
    ck_assert(token_bucket_is_policer(&bucket, 0.05, 0.0005));
    ck_assert(!token_bucket_is_policer(&bucket, 0.05, 0.005));
    ck_assert(!token_bucket_is_policer(&bucket, 0.05, NAN));
    /* A queue of this size is full at a rise that would pass for noise. */
    bucket.bytes = 1e4;
    ck_assert(!token_bucket_is_policer(&bucket, 0.05, 0.0005));
}
END_TEST

static struct token_bucket transfer(const char *path, enum stack_kind stack, size_t streams,
                                    uint64_t seed)
{
    struct tcp_scenario scenario = {.stack = stack, .streams = streams, .long_test = 4 * SECOND};
    ck_assert_ptr_null(path_spec_parse(&scenario.path, path));
    scenario.path.seed = seed;
    return simulate_tcp(&scenario).policer;
}

static const struct {
    const char *path;
    double rate_bps, bucket_bytes;
} policed_paths[] = {
    {"rate=10M bucket=100K queue=0 delay=10ms", 1e7, 100 << 10},
    {"rate=40M bucket=256K queue=0 delay=5ms", 4e7, 256 << 10},
    {"rate=20M bucket=1M queue=0 delay=30ms", 2e7, 1 << 20},
};

START_TEST(a_sender_finds_its_policer)
{
    for (enum stack_kind stack = STACK_RENO; stack <= STACK_BBR; stack++) {
        struct token_bucket got = transfer(policed_paths[_i].path, stack, 1, 1);
        ck_assert_msg(got.found && fabs(got.rate_bps / policed_paths[_i].rate_bps - 1) < 0.05 &&
                          fabs(got.bytes / policed_paths[_i].bucket_bytes - 1) < 0.25,
                      "stack %d: %g bit/s, %g bytes", stack, got.rate_bps, got.bytes);
    }
}
END_TEST

static const char *const other_paths[] = {
    "rate=50M queue=20ms delay=20ms loss=0.1%",
    "rate=50M queue=20ms delay=5ms loss=1%",
    "rate=10M queue=20ms delay=50ms loss=3%",
    "rate=50M queue=20ms delay=2ms loss=5%",
    "rate=50M queue=0.5ms delay=20ms",
    "rate=50M queue=1ms delay=2ms",
    "rate=10M queue=5ms delay=100ms",
    "rate=50M queue=1ms load=40% delay=10ms",
    "rate=50M queue=1ms delay=10ms batch=1ms",
    "rate=50M queue=2ms grant=10ms delay=20ms",
    "rate=10M bucket=100K queue=5ms delay=10ms",
    "rate=10M bucket=100K queue=50ms delay=10ms",
    "rate=40M bucket=1M queue=5ms delay=30ms",
    "rate=20M bucket=256K queue=20ms delay=20ms loss=1%",
    "rate=20M bucket=32K queue=100ms delay=5ms loss=2%",
    "rate=40M bucket=64K queue=60ms delay=1.7ms loss=0.2%",
    "rate=3M bucket=500K queue=8ms delay=10ms",
};

START_TEST(a_sender_takes_no_loss_queue_or_shaper_for_a_policer)
{
    for (enum stack_kind stack = STACK_RENO; stack <= STACK_BBR; stack++)
        for (uint64_t seed = 1; seed <= 6; seed++) {
            struct token_bucket got = transfer(other_paths[_i], stack, seed % 3 ? 1 : 4, seed);
            ck_assert_msg(!got.found, "%s, stack %d, seed %d: %g bit/s, %g bytes", other_paths[_i],
                          stack, (int)seed, got.rate_bps, got.bytes);
        }
}
END_TEST

START_TEST(a_policer_replaces_loss_limited)
{
    json_t *record = json_pack(
        "{s:{s:f}, s:{s:f, s:f, s:f, s:i, s:i, s:i, s:f, s:f}}", "rtt", "median_s", 0.02, "forward",
        "throughput_bps", 1e7, "peak_bps", 1e8, "rtt_mean_s", 0.02, "bytes", 4000000, "mss_bytes",
        1448, "congestion_events", 20, "capacity_bps", 1.1e7, "available_low_bps", 1e8);
    json_t *policed_record = json_deep_copy(record);
    record_set(record_figures(policed_record, FORWARD), METRIC_BUCKET_BYTES, 1e5);
    json_t *records[] = {record, policed_record};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        diagnose_tcp(records[i], FORWARD, &(struct tcp_context){"near", "far", .streams = 1});
        diagnose_tcp_path(records[i], FORWARD, 1);
        ck_assert_int_eq(record_finding(records[i], FINDING_POLICER, FORWARD) != NULL, i == 1);
        ck_assert_int_eq(record_finding(records[i], FINDING_LOSS_LIMITED, FORWARD) != NULL, i == 0);
        json_decref(records[i]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_bucket_gives_its_rate_and_size, 0, COUNT_OF(policed));
    tcase_add_loop_test(tests, random_loss_and_a_plain_link_are_no_bucket, 0, COUNT_OF(unpoliced));
    tcase_add_test(tests, only_bursts_of_several_speeds_give_a_rate);
    tcase_add_test(tests, a_policer_replaces_loss_limited);
    tcase_add_test(tests, a_rise_in_the_round_trip_rules_a_policer_out);
    tcase_add_loop_test(tests, a_sender_finds_its_policer, 0, COUNT_OF(policed_paths));
    tcase_add_loop_test(tests, a_sender_takes_no_loss_queue_or_shaper_for_a_policer, 0,
                        COUNT_OF(other_paths));
}
