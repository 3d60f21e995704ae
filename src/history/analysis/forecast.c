/* Every method forecasts from every hour of the recent past. Walking forward, each hour picks the
 * method with the least error so far, so the errors of that pick are out of sample. */
#include "history/analysis/forecast.h"

#include "history/analysis/hourly.h"
#include "stats/quantile.h"

#include <stdlib.h>

enum {
    HOURS_USED = 12 * WEEK_HOURS,
    MEMORY_HOURS = 2 * WEEK_HOURS, /* of the scores and the intervals */
    LEAST_ERRORS = 20,             /* for a 90% interval */
    ALIKE_HOURS = 2,               /* either side of a time of day */
    LEAST_ALIKE = 2 * LEAST_ERRORS,
    TEST_STRIDE = 7, /* meets every hour of the day */
};

/* Holt-Winters, additive, with a daily season and a damped trend. */
#define LEVEL_GAIN 0.1
#define TREND_GAIN 0.01
#define SEASON_GAIN 0.2
#define DAMPING 0.9

const char *forecast_method_name(enum forecast_method method)
{
    static const char *const names[] = {"last-value", "moving-average", "last-week",
                                        "holt-winters"};
    return names[method];
}

struct trial {
    struct hourly past;
    size_t leads;
    double (*guesses)[FORECAST_METHODS]; /* by origin, then lead */
    enum forecast_method picks[HOURS_USED];
    double lowest[HOURS_USED]; /* up to each hour */
};

/* Made at the end of hour `origin`, for hour origin + 1 + lead. */
static double *guesses_at(const struct trial *trial, size_t origin, size_t lead)
{
    return trial->guesses[origin * trial->leads + lead];
}

static double truth_at(const struct trial *trial, size_t origin, size_t lead)
{
    return origin + 1 + lead < trial->past.count ? trial->past.values[origin + 1 + lead] : NAN;
}

/* Errors made at another level could take a round trip below what the path's length allows. */
static double bounded(const struct trial *trial, size_t origin, double value)
{
    return fmax(value, trial->lowest[origin]);
}

struct smoother {
    double level, trend, seasons[DAY_HOURS];
    double seen, visits[DAY_HOURS];
};

/* The first day sets the level to its mean, and the seasons to what is left. */
static void start_smoothing(struct smoother *smoother, size_t hour, double value)
{
    double step = (value - smoother->level) / ++smoother->seen;
    smoother->level += step;
    for (size_t earlier = 0; earlier < hour; earlier++)
        smoother->seasons[earlier] -= smoother->visits[earlier] * step;
    smoother->seasons[hour] = value - smoother->level;
    smoother->visits[hour] = 1;
}

/* Each part is a plain mean, until that would be slower than its gain. */
static void smooth(struct smoother *smoother, size_t hour, double value)
{
    smoother->trend *= DAMPING;
    smoother->level += smoother->trend;
    if (isnan(value))
        return;
    if (hour < DAY_HOURS) {
        start_smoothing(smoother, hour, value);
        return;
    }
    double *season = &smoother->seasons[hour % DAY_HOURS];
    double step = fmax(LEVEL_GAIN, 1 / ++smoother->seen) * (value - *season - smoother->level);
    smoother->level += step;
    smoother->trend += smoother->seen > DAY_HOURS ? TREND_GAIN * step : 0;
    *season += fmax(SEASON_GAIN, 1 / ++smoother->visits[hour % DAY_HOURS]) *
               (value - smoother->level - *season);
}

static double mean_of_last_day(const double *values, size_t origin, double otherwise)
{
    double sum = 0;
    double count = 0;
    for (size_t i = origin - MIN(origin, DAY_HOURS - 1); i <= origin; i++) {
        sum += isnan(values[i]) ? 0 : values[i];
        count += !isnan(values[i]);
    }
    return count > 0 ? sum / count : otherwise;
}

static void guess_from_every_hour(struct trial *trial)
{
    const double *values = trial->past.values;
    struct smoother smoother = {0};
    double last = values[0];
    for (size_t origin = 0; origin < trial->past.count; origin++) {
        last = isnan(values[origin]) ? last : values[origin];
        trial->lowest[origin] = origin ? fmin(last, trial->lowest[origin - 1]) : last;
        smooth(&smoother, origin, values[origin]);
        double average = mean_of_last_day(values, origin, last);
        struct smoother ahead = smoother;
        for (size_t lead = 0; lead < trial->leads; lead++) {
            size_t hour = origin + 1 + lead;
            double week_ago = hour >= WEEK_HOURS ? values[hour - WEEK_HOURS] : NAN;
            smooth(&ahead, hour, NAN);
            double *guesses = guesses_at(trial, origin, lead);
            guesses[BY_LAST] = last;
            guesses[BY_AVERAGE] = average;
            guesses[BY_LAST_WEEK] = isnan(week_ago) ? average : week_ago;
            guesses[BY_HOLT_WINTERS] =
                bounded(trial, origin, ahead.level + ahead.seasons[hour % DAY_HOURS]);
        }
    }
}

static void pick_methods(struct trial *trial)
{
    double scores[FORECAST_METHODS] = {0};
    for (size_t hour = 0; hour < trial->past.count; hour++) {
        double truth = trial->past.values[hour];
        enum forecast_method best = 0;
        for (enum forecast_method method = 0; method < FORECAST_METHODS; method++) {
            scores[method] *= 1 - 1.0 / MEMORY_HOURS;
            for (size_t lead = 0; !isnan(truth) && lead < MIN(trial->leads, hour); lead++)
                scores[method] += fabs(guesses_at(trial, hour - 1 - lead, lead)[method] - truth);
            best = scores[method] < scores[best] ? method : best;
        }
        trial->picks[hour] = best;
    }
}

/* The latest errors of the picked method at this lead, from within `reach` hours of this time of
 * day. */
static size_t gather_errors(const struct trial *trial, size_t origin, size_t lead, size_t reach,
                            double errors[MEMORY_HOURS])
{
    enum forecast_method method = trial->picks[origin];
    size_t count = 0;
    for (size_t then = origin - MIN(origin, lead); then-- > 0 && count < MEMORY_HOURS;) {
        if ((origin - then + reach) % DAY_HOURS > 2 * reach)
            continue;
        errors[count] = truth_at(trial, then, lead) - guesses_at(trial, then, lead)[method];
        count += isnan(errors[count]) ? 0 : 1;
    }
    return count;
}

/* A path that is congested each evening is sure of its nights. False if the errors are too few. */
static bool find_interval(const struct trial *trial, size_t origin, size_t lead, double *low,
                          double *high)
{
    enum forecast_method method = trial->picks[origin];
    double errors[MEMORY_HOURS];
    size_t count = gather_errors(trial, origin, lead, ALIKE_HOURS, errors);
    if (count < LEAST_ALIKE)
        count = gather_errors(trial, origin, lead, DAY_HOURS / 2, errors);
    if (count < LEAST_ERRORS)
        return false;
    /* A new error falls below the k-th of n with a chance of k / (n + 1). */
    double tail = ((1 - FORECAST_COVERAGE) / 2 * (double)(count + 1) - 1) / (double)(count - 1);
    double guess = guesses_at(trial, origin, lead)[method];
    *low = bounded(trial, origin, guess + fmin(0, quantile(errors, count, tail)));
    *high = guess + fmax(0, quantile(errors, count, 1 - tail));
    return true;
}

static void back_test(const struct trial *trial, struct forecast *forecast)
{
    for (size_t origin = DAY_HOURS; origin < trial->past.count; origin += TEST_STRIDE) {
        for (size_t lead = 0; lead < trial->leads; lead++) {
            double truth = truth_at(trial, origin, lead);
            double low = 0;
            double high = 0;
            if (isnan(truth) || !find_interval(trial, origin, lead, &low, &high))
                continue;
            const double *guesses = guesses_at(trial, origin, lead);
            for (enum forecast_method method = 0; method < FORECAST_METHODS; method++)
                forecast->method_errors[method] += fabs(guesses[method] - truth);
            forecast->error += fabs(guesses[trial->picks[origin]] - truth);
            forecast->coverage += low <= truth && truth <= high;
            forecast->tested_hours++;
        }
    }
    double tested = forecast->tested_hours ? (double)forecast->tested_hours : NAN;
    forecast->error /= tested;
    forecast->coverage /= tested;
    for (enum forecast_method method = 0; method < FORECAST_METHODS; method++)
        forecast->method_errors[method] /= tested;
    if (trial->past.count < WEEK_HOURS + DAY_HOURS)
        forecast->method_errors[BY_LAST_WEEK] = NAN;
}

static bool look_ahead(struct trial *trial, struct forecast *forecast)
{
    guess_from_every_hour(trial);
    pick_methods(trial);
    size_t origin = trial->past.count - 1;
    forecast->method = trial->picks[origin];
    for (size_t lead = 0; lead < trial->leads; lead++) {
        forecast->hours[lead].time = trial->past.start + (nanos)(origin + 1 + lead) * HOUR;
        forecast->hours[lead].value = guesses_at(trial, origin, lead)[forecast->method];
        if (!find_interval(trial, origin, lead, &forecast->hours[lead].low,
                           &forecast->hours[lead].high))
            return false;
    }
    forecast->count = trial->leads;
    back_test(trial, forecast);
    return true;
}

bool forecast_make(const struct samples *samples, size_t hours, struct forecast *forecast,
                   struct failure *failure)
{
    *forecast = (struct forecast){0};
    struct trial trial = {.leads = MIN(MAX(hours, 1), FORECAST_MAX_HOURS)};
    if (hourly_medians(samples, HOURS_USED, &trial.past))
        trial.guesses = calloc(trial.past.count * trial.leads + 1, sizeof *trial.guesses);
    bool is_made = trial.guesses && trial.past.count > 0 && look_ahead(&trial, forecast);
    if (!trial.guesses)
        failure_set_errno(failure, "cannot forecast");
    else if (!is_made)
        failure_set(failure, CAUSE_INPUT,
                    "too little history: a forecast of %zu hours needs samples in about %zu hours",
                    trial.leads, trial.leads + LEAST_ERRORS);
    free(trial.guesses);
    free(trial.past.values);
    return is_made;
}
