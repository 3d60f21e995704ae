#include "base/random.h"
#include "record/record.h"
#include "support/suite.h"
#include "sweep/advice.h"
#include "sweep/forecast.h"
#include "sweep/overlap.h"

#include <stdlib.h>

static struct plan plan;
static struct results results;
static struct failure failure;

static void release(void)
{
    results_free(&results);
    plan_free(&plan);
    failure = (struct failure){0};
}

static bool make(const char *probe, const char *one, const char *other, size_t repeat)
{
    plan_init(&plan, subject_find(probe));
    plan.repeat = repeat;
    return plan_vary(&plan, one, false, &failure) &&
           (!other || plan_vary(&plan, other, false, &failure)) && plan_validate(&plan, &failure) &&
           results_init(&results, &plan, &failure);
}

static const char *const lists[][2] = {
    {"streams=1,2,4..64", "1 2 4 8 16 32 64 "},
    {"parallel=90,1..5,2", "1 2 4 5 90 "},
    {"window=auto,64k..1MB,1024K,1500", "1500 64K 128K 256K 512K 1M auto "},
    {"rate=10M..45M+10M,1.5g", "10M 20M 30M 40M 45M 1500M "},
    {"time=100ms..0.3+0.1", "0.1 0.2 0.3 "},
    {"congestion=cubic,bbr,cubic", "cubic bbr "},
    {"direction=reverse,forward", "reverse forward "},
};

START_TEST(lists_get_one_spelling_and_order)
{
    ck_assert_msg(make("tcp", lists[_i][0], NULL, 1), "%s", failure.message);
    struct text text = {0};
    for (size_t i = 0; i < plan.grid.axes[0].count; i++)
        text_add(&text, "%s ", plan.grid.axes[0].values[i]);
    ck_assert_str_eq(text.data, lists[_i][1]);
    free(text.data);
}

static const char *const refusals[][3] = {
    {"streams", NULL, "NAME=LIST"},
    {"streams=", NULL, "empty"},
    {"streams=1,,2", NULL, "empty"},
    {"streams=1,", NULL, "empty"},
    {"streams=8..2", NULL, "backwards"},
    {"streams=0..8", NULL, "never reach"},
    {"streams=1..8+0", NULL, "never reach"},
    {"streams=1...8", NULL, "not a range"},
    {"streams=1..", NULL, "not a range"},
    {"streams=1.5", NULL, "not a value"},
    {"streams=1..99999999999+1", NULL, "more than 32 values"},
    {"streams=1..256", NULL, "at streams=256"},
    {"stream=1,2", NULL, "no option 'stream'"},
    {"streams=1", "parallel=2", "twice"},
    {"direction=up", NULL, "forward, reverse and both"},
    {"mtu=1500", "mss=1000", "only one"},
    {"time=1,2", "bytes=1M", "not both"},
    {"every=1,2", NULL, "cannot be varied"},
    {"streams=1..32+1", "window=1K..32K+1K", "102400 cells"},
};

START_TEST(a_bad_grid_is_refused_with_the_reason)
{
    ck_assert(!make("tcp", refusals[_i][0], refusals[_i][1], 100));
    ck_assert_int_eq(failure.cause, CAUSE_USAGE);
    ck_assert_msg(strstr(failure.message, refusals[_i][2]), "%s", failure.message);
}

START_TEST(any_list_is_refused_or_in_rising_order)
{
    static const char *const pieces[] = {"1", "2", "0", "64", "K", "M", ",", ",", "..", "+", "."};
    struct random random = {11};
    size_t accepted = 0;
    for (int run = 0; run < 20000; run++) {
        struct text list = {0};
        for (uint64_t left = 1 + random_next(&random) % 7; left > 0; left--)
            text_add(&list, "%s", pieces[random_next(&random) % COUNT_OF(pieces)]);
        static struct grid grid;
        grid.count = 0;
        struct failure fault = {0};
        bool ok = grid_add_axis(&grid, "window", OPTION_SIZE, list.data, &fault);
        bool is_sound = ok != has_failed(&fault);
        double last = -1;
        for (size_t i = 0; ok && i < grid.axes[0].count; i++) {
            double value = -1;
            is_sound &= parse_size(grid.axes[0].values[i], &value) && value > last;
            last = value;
        }
        if (!is_sound)
            ck_abort_msg("%s", list.data);
        accepted += ok;
        free(list.data);
    }
    ck_assert_uint_gt(accepted, 1000);
}

START_TEST(a_shuffle_has_every_point_once)
{
    size_t order[50];
    size_t seen[50] = {0};
    size_t moved = 0;
    grid_shuffle(order, 50, 3);
    for (size_t i = 0; i < 50; i++) {
        ck_assert_uint_eq(++seen[order[i]], 1);
        moved += order[i] != i;
    }
    ck_assert_uint_gt(moved, 40);
}

static json_t *point_record(size_t point, bool is_ipv6)
{
    struct job job;
    ck_assert(plan_point_job(&plan, point, is_ipv6, &job, &failure));
    json_t *record = job_record(&job);
    job_free(&job);
    return record;
}

START_TEST(a_total_window_is_divided_and_an_mtu_loses_its_headers)
{
    ck_assert(make("tcp", "streams=4", "window=1M", 1));
    ck_assert(plan_vary(&plan, "mtu=9000", false, &failure));
    plan.total_window = true;
    json_t *record = point_record(0, _i);
    ck_assert_double_eq(json_number_at(record, "options.window_bytes"), 256 * 1024);
    ck_assert_double_eq(json_number_at(record, "options.mss_bytes"), _i ? 8940 : 8960);
    json_decref(record);
}

static void add_cell(size_t cell, double bps, double loss, const char *finding)
{
    json_t *record = point_record(cell % results.points, false);
    json_put_number(record, "rtt.median_s", 0.1);
    json_put_number(record, "forward.throughput_bps", bps);
    json_put_number(record, "forward.loss_ratio", loss);
    if (finding)
        json_put_text(json_append_at(record, "findings"), "code", finding);
    json_put_text(record, "status", isnan(bps) ? "error" : "ok");
    record_mark_cell(record, &plan, cell);
    ck_assert(results_add(&results, record));
    json_decref(record);
}

static double by_arithmetic(size_t point)
{
    return ldexp(8 * 65536 / 0.1, (int)(point / 6 + point % 6));
}

START_TEST(the_knee_is_where_the_arithmetic_puts_it)
{
    struct random random = {(uint64_t)_i};
    ck_assert(make("tcp", "streams=1..64", "window=64K..2M", 3));
    /* Clear of the grid's own rates, so that noise of 1% cannot move the knee. */
    double capacity = by_arithmetic(0) * exp2((double)(random_next(&random) % 13)) *
                      (1.2 + 0.6 * random_uniform(&random));
    size_t expected = 0;
    while (expected < results.points - 1 && by_arithmetic(expected) < capacity)
        expected++;
    for (size_t cell = 0; cell < plan_cells(&plan); cell++) {
        double allowed = by_arithmetic(cell % results.points);
        add_cell(cell, fmin(allowed, capacity) * (0.99 + 0.02 * random_uniform(&random)), NAN,
                 allowed < capacity ? "window-limited" : NULL);
    }
    struct knee knee;
    ck_assert(find_knee(&results, 0, &knee));
    ck_assert_uint_eq(knee.point, expected);
    ck_assert_int_eq(knee.is_full, by_arithmetic(expected) >= capacity);
    double best = fmin(capacity, by_arithmetic(expected));
    ck_assert_double_eq_tol(knee.bdp_bytes, best / 80, best / 8000);
}

START_TEST(a_dip_is_notified_from_a_real_drop)
{
    static const double rates[] = {50, 100, 100, 50, 40, 100, 50, 100, 100};
    ck_assert(make("tcp", "streams=1..4", NULL, 3));
    for (size_t cell = 0; cell < COUNT_OF(rates); cell++)
        add_cell(cell, rates[cell] * 1e6, NAN, NULL);
    struct knee knee;
    ck_assert(find_knee(&results, 0, &knee));
    ck_assert(knee.point == 2 && knee.rival == 1);
    ck_assert(results.summaries[0].remarks == 0 && results.summaries[1].remarks == REMARK_UNSTEADY);
    ck_assert_double_eq_tol(results.summaries[1].spread, 34.64e6, 1e4);
}

START_TEST(a_failed_cell_counts_for_nothing_and_a_measured_one_once)
{
    struct knee knee;
    ck_assert(make("tcp", "streams=1", NULL, 1));
    add_cell(0, NAN, NAN, NULL);
    ck_assert(!find_knee(&results, 0, &knee) && results.summaries[0].failed == 1);
    add_cell(0, 5e6, NAN, NULL);
    add_cell(0, 9e6, NAN, NULL);
    ck_assert(results.summaries[0].failed == 0 && results.summaries[0].mean[FIGURE_MAIN] == 5e6);
}

START_TEST(the_highest_rate_below_a_loss)
{
    ck_assert(make("udp", "streams=1,2", "rate=20M..120M+20M", 1));
    for (size_t point = 0; point < results.points; point++) {
        size_t steps = (point / 6 + 1) * (point % 6 + 1);
        double offered = 20e6 * (double)steps;
        add_cell(point, fmin(offered, 104e6), fmax(1 - 104e6 / offered, 0), NULL);
    }
    struct loss_limit limit;
    ck_assert(find_loss_limit(&results, 0, 0.001, &limit));
    ck_assert(limit.point == 4 && limit.next == 5 && !limit.is_erratic);
    ck_assert(find_loss_limit(&results, 0, 1, &limit));
    ck_assert(limit.point == 11 && limit.next == NO_POINT);
}

START_TEST(the_forecast_counts_time_traffic_and_clamps)
{
    ck_assert(make("tcp", "time=10", "window=1M,8M", 2));
    json_t *hosts = json_pack("[{}]");
    json_t *host = json_array_get(hosts, 0);
    json_put_number(host, "rtt.min_s", 0.01);
    json_put_number(host, "source_host.interface.speed_bps", 1e8);
    json_put_number(host, "target_host.rmem_max_bytes", 4 << 20);
    struct forecast forecast = {0};
    ck_assert(forecast_sweep(&forecast, &results, hosts, 2, &failure));
    ck_assert(forecast.cells == 4 && forecast.clamped == 2);
    ck_assert_double_eq_tol(forecast.seconds, 48.5, 0.5);
    ck_assert_double_eq_tol(forecast.most_bytes, 5e8, 1);
    ck_assert_ptr_nonnull(strstr(forecast.warnings.data, "rmem_max"));
    json_put_number(host, "target_host.limits.time_s", 5);
    ck_assert(!forecast_sweep(&forecast, &results, hosts, 2, &failure));
    ck_assert_int_eq(failure.cause, CAUSE_LIMIT);
    free(forecast.warnings.data);
    json_decref(hosts);
}

static json_t *pair_record(double start, const double *rates)
{
    json_t *record = json_pack("{ss sf}", "status", "ok", "start_s", start);
    for (int i = 0; i < 4; i++) {
        json_t *row = json_append_at(json_object_at(record, "forward"), "intervals");
        json_put_number(row, "start_s", i);
        json_put_number(row, "end_s", i + 1);
        json_put_number(row, "throughput_bps", rates[i]);
    }
    return record;
}

START_TEST(pairs_are_summed_only_while_they_overlap)
{
    json_t *pairs = json_pack("[oo]", pair_record(0, (double[]){100, 100, 60, 60}),
                              pair_record(_i ? 5 : 2, (double[]){40, 40, 100, 100}));
    json_t *whole = join_pairs("tcp", pairs);
    if (_i) {
        ck_assert_str_eq(json_text_at(whole, "error.code"), "no-data");
    } else {
        ck_assert_double_eq(json_number_at(whole, "forward.throughput_bps"), 100);
        ck_assert_double_eq(json_number_at(whole, "forward.measured_s"), 2);
        ck_assert_double_eq(json_number_at(whole, "pairs.1.forward.overlap_bps"), 40);
    }
    json_decref(whole);
    json_decref(pairs);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, lists_get_one_spelling_and_order, 0, COUNT_OF(lists));
    tcase_add_loop_test(tests, a_bad_grid_is_refused_with_the_reason, 0, COUNT_OF(refusals));
    tcase_add_test(tests, any_list_is_refused_or_in_rising_order);
    tcase_add_test(tests, a_shuffle_has_every_point_once);
    tcase_add_loop_test(tests, a_total_window_is_divided_and_an_mtu_loses_its_headers, 0, 2);
    tcase_add_loop_test(tests, the_knee_is_where_the_arithmetic_puts_it, 0, 40);
    tcase_add_test(tests, a_dip_is_notified_from_a_real_drop);
    tcase_add_test(tests, a_failed_cell_counts_for_nothing_and_a_measured_one_once);
    tcase_add_test(tests, the_highest_rate_below_a_loss);
    tcase_add_test(tests, the_forecast_counts_time_traffic_and_clamps);
    tcase_add_loop_test(tests, pairs_are_summed_only_while_they_overlap, 0, 2);
}
