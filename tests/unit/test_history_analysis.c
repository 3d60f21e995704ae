/* Changes, alarms and forecasts on seeded series whose truth is known. */
#include "base/macros.h"
#include "base/random.h"
#include "history/analysis/alarms.h"
#include "history/analysis/changes.h"
#include "history/analysis/daily.h"
#include "history/analysis/forecast.h"
#include "history/analysis/pairs.h"
#include "stats/quantile.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

#define START (2800 * WEEK)
#define PERIOD (HOUR / 4)
#define PER_DAY ((size_t)(DAY / PERIOD))

static double normal(struct random *random)
{
    return sqrt(random_exponential(random, 2)) * cos(2 * M_PI * random_uniform(random));
}

/* `noise` is a share of the level. */
static struct samples steady(size_t days, double level, double noise, uint64_t seed)
{
    struct random random = {seed};
    struct samples samples = {0};
    bool fits = true;
    for (size_t i = 0; i < days * PER_DAY; i++)
        fits &= samples_append(&samples, START + (nanos)i * PERIOD,
                               level * exp(noise * normal(&random)), 0);
    ck_assert(fits);
    return samples;
}

static void scale(struct samples *samples, size_t from, size_t to, double factor)
{
    for (size_t i = from; i < MIN(to, samples->count); i++)
        samples->values[i] *= factor;
}

static void congest_evenings(struct samples *samples, double factor)
{
    for (size_t i = 0; i < samples->count; i++)
        samples->values[i] *= hour_of_day(samples->times[i]) >= 18 ? factor : 1;
}

static size_t index_of(nanos time)
{
    return (size_t)((time - START) / PERIOD);
}

/* Releases the samples, and returns the number of alarms. `first` gets the first. */
static size_t count_alarms(struct samples *samples, enum alarm_rule rule, enum watched watched,
                           struct alarm *first)
{
    struct alarms alarms = {0};
    ck_assert(alarms_find(samples, (struct alarm_query){rule, watched, -1}, &alarms));
    *first = alarms.count ? alarms.items[0] : (struct alarm){0};
    free(alarms.items);
    samples_release(samples);
    return alarms.count;
}

START_TEST(selection_agrees_with_sorting)
{
    struct random random = {1};
    for (size_t count = 1; count <= 200; count++) {
        double one[200];
        double other[200];
        for (size_t i = 0; i < count; i++)
            one[i] = other[i] = (double)(random_next(&random) % (count % 2 ? 5 : 1000));
        double share = random_uniform(&random);
        ck_assert_double_eq_tol(quantile(one, count, share), quantile(other, count, share), 1e-9);
    }
}

static const double units[] = {1e-6, 1, 94.1, 1e10};

START_TEST(changes_are_the_same_in_any_unit)
{
    struct samples samples = steady(30, units[_i], 0.03, 1);
    scale(&samples, 1000, 1020, 0.7);
    scale(&samples, 2000, SIZE_MAX, 1.15);
    scale(&samples, 500, 501, 0.1);
    samples.values[700] = NAN;
    struct changes changes;
    ck_assert(changes_find(&samples, CHANGE_PRICE, &changes));
    static const double rows[] = {1000, 1020, 2000};
    ck_assert_uint_eq(changes.count, COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ck_assert_double_eq_tol((double)changes.items[i].index, rows[i], 2.5);
    ck_assert_double_eq_tol(changes.items[2].after / units[_i], 1.15, 0.01);
    free(changes.items);
    samples_release(&samples);
}

static const double noises[] = {0, 0.01, 0.05, 0.2};

START_TEST(noise_has_hardly_a_change_and_no_alarm)
{
    struct samples samples = steady(90, 1e8, noises[_i], 2);
    struct changes changes;
    ck_assert(changes_find(&samples, CHANGE_PRICE, &changes));
    /* Noise has lucky runs that are worth the price. */
    ck_assert_uint_le(changes.count, samples.count / 1000);
    free(changes.items);
    ck_assert_uint_eq(count_alarms(&samples, RULE_STEP, WATCH_RATE, &(struct alarm){0}), 0);
}

START_TEST(a_third_off_is_found_in_eight_samples_at_any_hour)
{
    for (size_t hour = 0; hour < DAY_HOURS; hour++) {
        struct samples samples = steady(10, 1e8, 0.05, hour);
        size_t drop = 8 * PER_DAY + hour * 4;
        scale(&samples, drop, SIZE_MAX, 0.67);
        struct alarm alarm;
        ck_assert_uint_eq(count_alarms(&samples, RULE_STEP, WATCH_RATE, &alarm), 1);
        ck_assert_uint_ge(index_of(alarm.began), drop);
        ck_assert_uint_lt(index_of(alarm.raised), drop + 8);
    }
}

START_TEST(evenings_and_weekends_raise_nothing_once_known)
{
    struct samples samples = steady(70, 1e8, 0.05, 3);
    congest_evenings(&samples, 0.4);
    for (size_t day = 2; day < 70; day += 7)
        scale(&samples, day * PER_DAY, (day + 1) * PER_DAY, 0.6);
    struct alarms alarms = {0};
    ck_assert(alarms_find(&samples, (struct alarm_query){RULE_STEP, WATCH_RATE, START + 2 * WEEK},
                          &alarms));
    ck_assert_uint_eq(alarms.count, 0);
    samples_release(&samples);
}

START_TEST(a_lasting_drop_is_one_alarm_that_never_clears)
{
    struct samples samples = steady(100, 1e8, 0.03, 4);
    scale(&samples, 40 * PER_DAY, SIZE_MAX, 0.5);
    struct alarms alarms = {0};
    nanos after = samples.times[40 * PER_DAY - 1];
    ck_assert(alarms_find(&samples, (struct alarm_query){(enum alarm_rule)_i, WATCH_RATE, after},
                          &alarms));
    ck_assert_uint_eq(alarms.count, 1);
    ck_assert_int_eq(alarms.items[0].cleared, 0);
    free(alarms.items);
    samples_release(&samples);
}

START_TEST(a_drop_on_a_diurnal_path_clears_only_when_it_is_over)
{
    struct samples samples = steady(50, 1e8, 0.05, 5);
    congest_evenings(&samples, 0.5);
    scale(&samples, 20 * PER_DAY, 40 * PER_DAY, 0.6);
    struct alarms alarms = {0};
    ck_assert(
        alarms_find(&samples, (struct alarm_query){RULE_STEP, WATCH_RATE, START + WEEK}, &alarms));
    ck_assert_uint_eq(alarms.count, 1);
    ck_assert_double_eq_tol((double)index_of(alarms.items[0].cleared), 40 * PER_DAY + 16, 16);
    free(alarms.items);
    samples_release(&samples);
}

START_TEST(the_plateau_rule_waits_six_hours_for_more_than_a_third)
{
    struct alarm alarm;
    struct samples samples = steady(10, 1e8, 0.03, 6);
    scale(&samples, 7 * PER_DAY, SIZE_MAX, 0.6);
    ck_assert_uint_eq(count_alarms(&samples, RULE_PLATEAU, WATCH_RATE, &alarm), 1);
    ck_assert_double_eq_tol((double)index_of(alarm.raised), 7 * PER_DAY + 23, 1.5);
    samples = steady(10, 1e8, 0.03, 6);
    scale(&samples, 7 * PER_DAY, SIZE_MAX, 0.75);
    ck_assert_uint_eq(count_alarms(&samples, RULE_PLATEAU, WATCH_RATE, &alarm), 0);
}

START_TEST(the_ttm_rule_needs_half_an_hour)
{
    struct samples samples = steady(32, 0.02, 0, 0);
    scale(&samples, 30 * PER_DAY, 30 * PER_DAY + 1, 1.1);
    scale(&samples, 31 * PER_DAY, SIZE_MAX, 1.1);
    struct alarm alarm;
    ck_assert_uint_eq(count_alarms(&samples, RULE_TTM, WATCH_DELAY, &alarm), 1);
    ck_assert_double_eq_tol((double)index_of(alarm.raised), 31 * PER_DAY + 1.5, 1);
}

START_TEST(a_rise_too_small_to_matter_raises_nothing)
{
    struct alarm alarm;
    static const struct {
        enum watched watched;
        double before, after;
        size_t alarms;
    } cases[] = {{WATCH_DELAY, 1e-4, 3e-4, 0},
                 {WATCH_DELAY, 0.02, 0.03, 1},
                 {WATCH_LOSS, 1e-3, 5e-3, 0},
                 {WATCH_LOSS, 1e-3, 0.03, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct samples samples = steady(10, cases[i].before, 0.02, i);
        scale(&samples, 8 * PER_DAY, SIZE_MAX, cases[i].after / cases[i].before);
        ck_assert_uint_eq(count_alarms(&samples, RULE_STEP, cases[i].watched, &alarm),
                          cases[i].alarms);
    }
}

/* Each pass sees nothing of what comes later, so this also shows that the rules use only the past.
 */
START_TEST(many_passes_find_what_one_finds)
{
    struct random random = {7};
    struct samples samples = steady(30, 1e8, 0.04, 7);
    for (size_t day = 6; day < 30; day += 8)
        scale(&samples, day * PER_DAY, day * PER_DAY + 40 + day * 3, 0.5);
    struct alarm_query query = {(enum alarm_rule)_i, WATCH_RATE, -1};
    struct alarms at_once = {0};
    struct alarms in_steps = {0};
    ck_assert(alarms_find(&samples, query, &at_once));
    for (struct samples seen = samples; query.after < samples.times[samples.count - 1];) {
        size_t judged = query.after < 0 ? 0 : seen.count;
        size_t more = 1 + random_next(&random) % 10;
        seen.count = MIN(samples.count, judged + more);
        ck_assert(alarms_find(&seen, query, &in_steps));
        query.after = seen.times[seen.count - 1];
    }
    ck_assert_uint_ge(at_once.count, 2);
    ck_assert_uint_eq(in_steps.count, at_once.count);
    for (size_t i = 0; i < at_once.count; i++) {
        ck_assert_int_eq(in_steps.items[i].raised, at_once.items[i].raised);
        ck_assert_int_eq(in_steps.items[i].cleared, at_once.items[i].cleared);
    }
    free(at_once.items);
    free(in_steps.items);
    samples_release(&samples);
}

static struct forecast forecast_of(struct samples *samples)
{
    struct forecast forecast;
    ck_assert(forecast_make(samples, 12, &forecast, &(struct failure){0}));
    samples_release(samples);
    return forecast;
}

START_TEST(the_back_test_picks_the_method_that_suits_the_series)
{
    struct samples samples = steady(56, 1e8, 0.05, 8);
    congest_evenings(&samples, 0.5);
    struct forecast forecast = forecast_of(&samples);
    ck_assert_int_eq(forecast.method, BY_HOLT_WINTERS);
    ck_assert_double_eq_tol(forecast.coverage, FORECAST_COVERAGE, 0.04);

    samples = steady(56, 1e8, 0.01, 8);
    for (size_t day = 2; day < 56; day += 7)
        scale(&samples, day * PER_DAY, (day + 2) * PER_DAY, 0.5);
    ck_assert_int_eq(forecast_of(&samples).method, BY_LAST_WEEK);

    samples = steady(56, 1, 0.01, 8);
    for (size_t i = 1; i < samples.count; i++)
        samples.values[i] *= samples.values[i - 1];
    ck_assert_int_eq(forecast_of(&samples).method, BY_LAST);
}

START_TEST(the_daily_fit_recovers_a_sine_across_gaps)
{
    struct samples samples = steady(14, 100, 0.01, 9);
    for (size_t i = 0; i < samples.count; i++)
        samples.values[i] +=
            i % 250 < 60 ? NAN : 20 * sin(2 * M_PI * ((double)i + 0.5) / PER_DAY + 1);
    struct daily daily;
    ck_assert(daily_find(&samples, &daily));
    ck_assert_double_eq_tol(daily.amplitude, 20, 0.3);
    ck_assert_double_eq_tol(daily.phase, 1, 0.02);
    ck_assert_double_eq_tol(daily.mean, 100, 0.3);
    ck_assert_double_gt(daily.sine_share, 0.99);
    samples_release(&samples);
}

START_TEST(unrelated_series_have_a_ratio_but_no_correlation)
{
    struct samples x = steady(10, 100, 0.1, 10);
    struct samples y = steady(10, 50, 0.1, 11);
    y.flags[0] = SAMPLE_LOWER_BOUND;
    struct pairing pairing;
    ck_assert(pairing_find(&x, &y, HOUR, &pairing));
    ck_assert_uint_eq(pairing.count, x.count - 1);
    ck_assert_double_eq_tol(pairing.ratio, 0.5, 0.01);
    ck_assert_double_eq_tol(pairing.correlation, 0, 0.1);
    ck_assert_double_eq_tol(pairing.rank_correlation, 0, 0.1);
    free(pairing.items);
    samples_release(&x);
    samples_release(&y);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, selection_agrees_with_sorting);
    tcase_add_loop_test(tests, changes_are_the_same_in_any_unit, 0, COUNT_OF(units));
    tcase_add_loop_test(tests, noise_has_hardly_a_change_and_no_alarm, 0, COUNT_OF(noises));
    tcase_add_test(tests, a_third_off_is_found_in_eight_samples_at_any_hour);
    tcase_add_test(tests, evenings_and_weekends_raise_nothing_once_known);
    tcase_add_loop_test(tests, a_lasting_drop_is_one_alarm_that_never_clears, 0, ALARM_RULES);
    tcase_add_test(tests, a_drop_on_a_diurnal_path_clears_only_when_it_is_over);
    tcase_add_test(tests, the_plateau_rule_waits_six_hours_for_more_than_a_third);
    tcase_add_test(tests, the_ttm_rule_needs_half_an_hour);
    tcase_add_test(tests, a_rise_too_small_to_matter_raises_nothing);
    tcase_add_loop_test(tests, many_passes_find_what_one_finds, 0, ALARM_RULES);
    tcase_add_test(tests, the_back_test_picks_the_method_that_suits_the_series);
    tcase_add_test(tests, the_daily_fit_recovers_a_sine_across_gaps);
    tcase_add_test(tests, unrelated_series_have_a_ratio_but_no_correlation);
}
