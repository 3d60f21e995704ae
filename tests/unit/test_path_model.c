#include "base/macros.h"
#include "model/path_model.h"
#include "support/suite.h"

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
    "delay=-1", "delay=1M",  "speed=1",  "seed=x", "mtu=",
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
    tcase_add_test(tests, the_mtu_is_exact);
    tcase_add_test(tests, impairments_come_at_their_rates_and_are_counted);
    tcase_add_test(tests, the_seed_alone_decides);
}
