#include "base/macros.h"
#include "model/path_model.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A wall-clock instant, at which a double has long lost its nanoseconds. */
static const nanos START = INT64_C(1800000000) * SECOND;

static struct path_model path_from(const char *text)
{
    struct path_spec spec;
    ck_assert_pstr_eq(path_spec_parse(&spec, text), NULL);
    struct path_model path;
    path_model_init(&path, &spec, START);
    return path;
}

/* Returns the arrival of a full packet; both times count from START. */
static nanos arrival(struct path_model *path, nanos sent)
{
    struct path_delivery delivery = path_model_send(path, START + sent, 1500);
    ck_assert_uint_eq(delivery.count, 1);
    return delivery.times[0] - START;
}

START_TEST(a_spec_gives_its_truth)
{
    struct path_spec spec = path_from("rate=100M load=30%, rate=0.2G load=0.8 rtt=40ms").spec;
    ck_assert_int_eq(spec.delay, 20 * MILLISECOND);
    ck_assert_double_eq(path_capacity_bps(&spec), 100e6);
    ck_assert_double_eq_tol(path_available_bps(&spec), 40e6, 1);
}

static const char *const BAD_SPECS[] = {
    "rate=0",   "rate=fast", "rate=nan", "rate",   "load=1%", "loss=101%",
    "delay=-1", "delay=1M",  "speed=1",  "seed=x", "mtu=",    "offload=1",
};

START_TEST(a_bad_setting_is_pointed_out)
{
    struct path_spec spec;
    ck_assert_ptr_eq(path_spec_parse(&spec, BAD_SPECS[_i]), BAD_SPECS[_i]);
    ck_assert_str_eq(path_spec_parse(&spec, "rate=1 rate=2 rate=3 rate=4 rate=5"), "rate=5");
}

START_TEST(the_slowest_hop_spaces_a_pair)
{
    struct path_model path = path_from("rate=100M rate=1G delay=1ms");
    ck_assert_int_eq(arrival(&path, 0), (1000 + 120 + 12) * MICROSECOND);
    ck_assert_int_eq(arrival(&path, 0), (1000 + 240 + 12) * MICROSECOND);
}

START_TEST(a_full_queue_drops)
{
    struct path_model path = path_from("rate=12M queue=9.5ms");
    for (int i = 0; i < 25; i++)
        path_model_send(&path, START, 1500);
    ck_assert_uint_eq(path.counters.delivered_packets, 10);
    ck_assert_uint_eq(path.counters.overflowed, 15);
}

static const char *const LOADED[] = {
    "rate=100M load=40% queue=1000 cross=constant",
    "rate=100M load=40% queue=1000 cross=poisson",
    "rate=100M load=40% queue=1000 cross=bursty on=1ms duty=25%",
    "rate=100M load=40% queue=1000 cross=blocks",
    "rate=100M load=40% queue=1000 grant=2ms",
};

START_TEST(a_train_at_capacity_is_stretched_by_the_load)
{
    struct path_model path = path_from(LOADED[_i]);
    const nanos length = 30 * SECOND;
    for (nanos sent = 0; sent < length; sent += 120 * MICROSECOND)
        path_model_send(&path, START + sent, 1500);
    ck_assert_double_eq_tol((double)arrival(&path, length) / (double)length, 1.4, 0.02);
}

START_TEST(the_queue_is_as_busy_after_a_long_pause)
{
    struct path_model path = path_from("rate=100M load=60% queue=5ms");
    int waited = 0;
    for (nanos sent = 0; sent < 2000 * SECOND; sent += SECOND)
        waited += arrival(&path, sent) - sent > 120 * MICROSECOND + 1;
    ck_assert_double_eq_tol(waited / 2000.0, 0.6, 0.04);
}

START_TEST(a_bucket_passes_its_burst_at_wire_speed)
{
    struct path_model path = path_from("rate=12M bucket=15000 peak=1G");
    for (nanos packet = 1; packet <= 10; packet++)
        ck_assert_int_eq(arrival(&path, 0), packet * 12 * MICROSECOND);
    ck_assert_int_eq(arrival(&path, 0), 1012 * MICROSECOND);
    ck_assert_int_eq(arrival(&path, 0), 2012 * MICROSECOND);
}

START_TEST(arrivals_come_in_batches)
{
    struct path_model path = path_from("rate=1G batch=30us");
    const nanos expected_us[] = {42, 43, 44, 78, 79, 80};
    for (size_t i = 0; i < COUNT_OF(expected_us); i++)
        ck_assert_int_eq(arrival(&path, 0), expected_us[i] * MICROSECOND);
}

START_TEST(with_offload_a_batch_arrives_at_one_instant)
{
    struct path_model path = path_from("rate=1G batch=30us offload=on");
    const nanos expected_us[] = {42, 42, 42, 78, 78, 78};
    for (size_t i = 0; i < COUNT_OF(expected_us); i++)
        ck_assert_int_eq(arrival(&path, 0), expected_us[i] * MICROSECOND);
}

START_TEST(the_mtu_is_exact)
{
    struct path_model path = path_from("mtu=1400");
    ck_assert_uint_eq(path_model_send(&path, START, 1400).count, 1);
    ck_assert_uint_eq(path_model_send(&path, START, 1401).count, 0);
    ck_assert_uint_eq(path.counters.too_big, 1);
}

START_TEST(impairments_come_at_their_rates_and_are_counted)
{
    struct path_model path = path_from("loss=10% duplicate=5% reorder=20% jitter=1us");
    uint64_t fates[3] = {0};
    uint64_t late = 0;
    for (nanos sent = START; sent < START + 100 * SECOND; sent += MILLISECOND) {
        struct path_delivery delivery = path_model_send(&path, sent, 100);
        fates[delivery.count]++;
        late += delivery.count && delivery.times[0] >= sent + 5 * MILLISECOND;
    }
    ck_assert_uint_eq(path.counters.lost, fates[0]);
    ck_assert_uint_eq(path.counters.duplicated, fates[2]);
    ck_assert_uint_eq(path.counters.reordered, late);
    ck_assert_double_eq_tol((double)fates[0], 10000, 400);
    ck_assert_double_eq_tol((double)fates[2], 4500, 300);
    ck_assert_double_eq_tol((double)late, 18000, 500);
}

START_TEST(the_seed_alone_decides)
{
    struct path_model first = path_from("rate=10M load=90% queue=1 seed=7");
    struct path_model same = path_from("rate=10M load=90% queue=1 seed=7");
    struct path_model other = path_from("rate=10M load=90% queue=1 seed=8");
    nanos time = arrival(&first, 0);
    ck_assert_int_eq(arrival(&same, 0), time);
    ck_assert_int_ne(arrival(&other, 0), time);
}

static const char *const CONFLICTS[][2] = {
    {"rate=1G wifi=0 grant=1ms", "grant=1ms"},    {"rate=1G wifi=0 rate=1G wifi=1%", "wifi=1%"},
    {"rate=1G grant=1ms bucket=1M", "bucket=1M"}, {"rate=1G cross=window wifi=0", "wifi=0"},
    {"rate=1G cross=window load=1%", "load=1%"},  {"rate=1G wifi=100%", "wifi=100%"},
    {"rate=1G frames=257", "frames=257"},         {"rate=1G grant=0", "grant=0"},
    {"rate=1G trace-start=1s", "trace-start=1s"},
};

START_TEST(a_link_that_cannot_be_modelled_is_refused)
{
    struct path_spec spec;
    ck_assert_pstr_eq(path_spec_parse(&spec, CONFLICTS[_i][0]), CONFLICTS[_i][1]);
}

/* Offers full packets at `bps` from START on. The caller frees their deliveries. */
static struct path_delivery *offer_train(struct path_model *path, double bps, size_t count)
{
    struct path_delivery *deliveries = calloc(count, sizeof *deliveries);
    ck_assert_ptr_nonnull(deliveries);
    for (size_t i = 0; i < count; i++)
        path_model_offer(path, START + nanos_from_seconds((double)i * 12000 / bps), 1500,
                         &deliveries[i]);
    path_model_flush(path);
    return deliveries;
}

/* The last packet's delay, as a share of the train's length. */
static double stretch(const char *text, double share_of_available)
{
    const size_t count = 400000;
    struct path_model path = path_from(text);
    double bps = share_of_available * path_available_bps(&path.spec);
    struct path_delivery *deliveries = offer_train(&path, bps, count);
    double seconds = nanos_to_seconds(deliveries[count - 1].times[0] - START);
    free(deliveries);
    ck_assert_uint_eq(path.counters.delivered_packets, count);
    return seconds / ((double)count * 12000 / bps) - 1;
}

static const char *const LINKS[] = {
    "rate=433M wifi=0 queue=100",
    "rate=433M wifi=30% queue=100",
    "rate=54M wifi=20% airtime=2ms queue=100",
    "rate=866M wifi=0 frames=16 load=30% queue=100",
    "rate=300M wifi=10% queue=100 rate=1G load=20%",
    "rate=20M grant=2ms queue=100",
    "rate=20M vary=0.5 vary-time=10ms stall=10ms stall-gap=100ms queue=100",
    "rate=100M load=30% cross=blocks queue=100",
};

START_TEST(a_queue_grows_only_above_the_available_bandwidth)
{
    ck_assert_double_lt(stretch(LINKS[_i], 0.97), 0.004);
    ck_assert_double_gt(stretch(LINKS[_i], 1.03), 0.012);
}

START_TEST(wifi_hands_on_whole_aggregates)
{
    const char *const limits[] = {"rate=100M wifi=0 frames=8", "rate=100M wifi=0 airtime=1ms"};
    struct path_model path = path_from(limits[_i]);
    struct path_delivery *deliveries = offer_train(&path, INFINITY, 20);
    ck_assert_int_gt(deliveries[0].times[0] - START, 8 * (120 * MICROSECOND));
    for (size_t i = 1; i < 20; i++) {
        nanos gap = deliveries[i].times[0] - deliveries[i - 1].times[0];
        ck_assert(i % 8 ? gap < 2 * MICROSECOND : gap > 4 * (120 * MICROSECOND));
    }
    free(deliveries);
}

START_TEST(a_pending_packet_is_settled_before_it_is_due)
{
    struct path_model path = path_from("rate=100M wifi=50% load=20% rate=10M");
    struct path_delivery delivery;
    path_model_offer(&path, START, 1500, &delivery);
    nanos settles_at = path_model_settles_at(&path);
    path_model_advance(&path, START + MICROSECOND);
    ck_assert(delivery.pending);
    path_model_advance(&path, settles_at);
    ck_assert(!delivery.pending);
    ck_assert_int_gt(delivery.times[0], settles_at + 1200 * MICROSECOND);
    ck_assert_int_eq(path_model_settles_at(&path), NEVER);
}

START_TEST(grants_serve_their_share_and_save_nothing_up)
{
    struct path_model path = path_from("rate=12.1M grant=2ms");
    nanos first = arrival(&path, SECOND);
    ck_assert_int_le(first - SECOND, 2002 * MICROSECOND);
    ck_assert_int_lt(arrival(&path, SECOND) - first, 2 * MICROSECOND);
    ck_assert_double_eq_tol((double)(arrival(&path, SECOND) - first), 2e6, 2);
}

/* Returns whether a file with these lines is taken as a recording. */
static bool parse_recorded(struct path_spec *spec, const char *lines, const char *settings)
{
    char name[] = "/tmp/sonde-recording-XXXXXX", text[128];
    int fd = mkstemp(name);
    ck_assert_int_ge(dprintf(fd, "%s", lines), 0);
    close(fd);
    snprintf(text, sizeof text, "trace=%s %s", name, settings);
    bool parsed = !path_spec_parse(spec, text);
    unlink(name);
    return parsed;
}

START_TEST(a_recording_repeats_from_its_offset)
{
    struct path_spec spec;
    ck_assert(parse_recorded(&spec, "1\n4\n4\n10\n", "trace-start=3ms"));
    ck_assert_double_eq_tol(path_capacity_bps(&spec), 4.8e6, 1);
    struct path_model path;
    path_model_init(&path, &spec, START);
    const nanos expected_ms[] = {1, 1, 7, 8, 11, 11, 17};
    for (size_t i = 0; i < COUNT_OF(expected_ms); i++)
        ck_assert_int_eq(arrival(&path, 0) / MILLISECOND, expected_ms[i]);
    ck_assert_double_eq(path_model_carriable_bytes(&path, 0, START, START + 9 * MILLISECOND), 6000);
}

START_TEST(a_bad_recording_is_refused)
{
    const char *const files[] = {"", "0\n", "2\n1\n", "1\nx\n", "1.5\n", "-1\n"};
    struct path_spec spec;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        ck_assert(!parse_recorded(&spec, files[i], ""));
    ck_assert_ptr_nonnull(path_spec_parse(&spec, "trace=/nonexistent"));
}

START_TEST(a_varying_link_carries_what_its_truth_says)
{
    struct path_model path = path_from("rate=20M vary=0.6 stall=300ms stall-gap=1s queue=100");
    for (int i = 0; i < 5000; i++) {
        nanos end = START + arrival(&path, 0);
        if (i % 500 == 0) {
            ck_assert_double_ge(path_model_carriable_bytes(&path, 0, START, end), 1500 * (i + 1));
            ck_assert_double_lt(path_model_carriable_bytes(&path, 0, START, end - MILLISECOND),
                                1500 * (i + 1));
        }
    }
}

START_TEST(a_varying_rate_has_its_deviation_and_correlation_time)
{
    enum { COUNT = 2000 };
    struct path_model path = path_from("rate=20M vary=0.5 vary-time=1ms");
    double squares = 0, products = 0, last = 0;
    for (nanos from = START; from < START + COUNT * MILLISECOND; from += MILLISECOND) {
        double rate = path_model_available_bps(&path, from, from + MILLISECOND);
        double deviation = log(rate / 20e6) + 0.5 * 0.5 / 2;
        squares += deviation * deviation;
        products += deviation * last;
        last = deviation;
    }
    ck_assert_double_eq_tol(sqrt(squares / COUNT), 0.5, 0.03);
    ck_assert_double_eq_tol(products / squares, exp(-1), 0.07);
}

START_TEST(a_stall_holds_packets_and_drops_none)
{
    struct path_model path = path_from("rate=20M stall=500ms stall-gap=5s");
    nanos longest = 0;
    for (nanos sent = 0; sent < 30 * SECOND; sent += 50 * MILLISECOND) {
        nanos delay = arrival(&path, sent) - sent;
        longest = MAX(longest, delay);
    }
    ck_assert_int_gt(longest, 450 * MILLISECOND);
}

static const char *const SELDOM_PROBED[] = {
    "rate=100M cross=window window=100K",
    "rate=10G cross=window window=15M",
    "rate=100M cross=blocks load=30%",
    "rate=100G cross=blocks load=70%",
    "rate=100G load=50% queue=1s",
    "rate=100G load=60% cross=bursty duty=50% on=1ms queue=10s",
};

/* Packet by packet, the last two would be billions of arrivals. */
START_TEST(a_lone_packet_finds_the_link_idle_as_often_as_the_truth_says)
{
    enum { COUNT = 1000 };
    struct path_model path = path_from(SELDOM_PROBED[_i]);
    double capacity = path_capacity_bps(&path.spec);
    nanos spacing = path.spec.hops[0].cross.kind == CROSS_WINDOW ? 10 * MILLISECOND : SECOND / 2;
    struct random random = {1};
    double idle = 0;
    nanos sent = START;
    for (int i = 0; i < COUNT; i++) {
        sent += llround(random_exponential(&random, (double)spacing));
        idle += path_model_send(&path, sent, 0).times[0] == sent;
    }
    ck_assert_double_eq_tol(idle / COUNT, path_available_bps(&path.spec) / capacity, 0.06);
}

START_TEST(a_backlog_outlasts_a_skipped_stretch)
{
    struct path_model path = path_from("rate=10G load=50% queue=1s");
    for (int i = 0; i < 50000; i++)
        path_model_send(&path, START, 1500);
    nanos sent = 80 * MILLISECOND; /* by when 40 ms of the 60 have drained */
    ck_assert_double_eq_tol(nanos_to_seconds(arrival(&path, sent) - sent), 0.020, 0.0005);
}

START_TEST(a_window_above_the_bandwidth_delay_product_keeps_a_queue)
{
    struct path_model path = path_from("rate=100M cross=window window=500000 cross-rtt=10ms");
    ck_assert_double_eq(path_available_bps(&path.spec), 0);
    for (nanos sent = 0; sent < SECOND; sent += 77 * MILLISECOND)
        ck_assert_double_eq_tol(nanos_to_seconds(arrival(&path, sent) - sent), 0.030, 0.0015);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_spec_gives_its_truth);
    tcase_add_loop_test(tests, a_bad_setting_is_pointed_out, 0, COUNT_OF(BAD_SPECS));
    tcase_add_test(tests, the_slowest_hop_spaces_a_pair);
    tcase_add_test(tests, a_full_queue_drops);
    tcase_add_loop_test(tests, a_train_at_capacity_is_stretched_by_the_load, 0, COUNT_OF(LOADED));
    tcase_add_test(tests, the_queue_is_as_busy_after_a_long_pause);
    tcase_add_test(tests, a_bucket_passes_its_burst_at_wire_speed);
    tcase_add_test(tests, arrivals_come_in_batches);
    tcase_add_test(tests, with_offload_a_batch_arrives_at_one_instant);
    tcase_add_test(tests, the_mtu_is_exact);
    tcase_add_test(tests, impairments_come_at_their_rates_and_are_counted);
    tcase_add_test(tests, the_seed_alone_decides);
    tcase_add_loop_test(tests, a_link_that_cannot_be_modelled_is_refused, 0, COUNT_OF(CONFLICTS));
    tcase_add_loop_test(tests, a_queue_grows_only_above_the_available_bandwidth, 0,
                        COUNT_OF(LINKS));
    tcase_add_loop_test(tests, wifi_hands_on_whole_aggregates, 0, 2);
    tcase_add_test(tests, a_pending_packet_is_settled_before_it_is_due);
    tcase_add_test(tests, grants_serve_their_share_and_save_nothing_up);
    tcase_add_test(tests, a_recording_repeats_from_its_offset);
    tcase_add_test(tests, a_bad_recording_is_refused);
    tcase_add_test(tests, a_varying_link_carries_what_its_truth_says);
    tcase_add_test(tests, a_varying_rate_has_its_deviation_and_correlation_time);
    tcase_add_test(tests, a_stall_holds_packets_and_drops_none);
    tcase_add_loop_test(tests, a_lone_packet_finds_the_link_idle_as_often_as_the_truth_says, 0,
                        COUNT_OF(SELDOM_PROBED));
    tcase_add_test(tests, a_backlog_outlasts_a_skipped_stretch);
    tcase_add_test(tests, a_window_above_the_bandwidth_delay_product_keeps_a_queue);
}
