#include "history/analysis/daily.h"

#include "stats/quantile.h"

#include <stdlib.h>

/* Of the hourly means, less the first sample, which keeps the squares exact enough. */
struct sums {
    double origin;
    double counts[DAY_HOURS], totals[DAY_HOURS];
    double count, total, squares;
};

static void sum_hours(const struct samples *samples, struct sums *sums)
{
    for (size_t i = 0; i < samples->count;) {
        nanos hour = samples->times[i] / HOUR;
        double total = 0;
        double count = 0;
        for (; i < samples->count && samples->times[i] / HOUR == hour; i++) {
            if (!isfinite(samples->values[i]))
                continue;
            if (sums->count + count++ == 0)
                sums->origin = samples->values[i];
            total += samples->values[i] - sums->origin;
        }
        if (count == 0)
            continue;
        sums->counts[hour % DAY_HOURS]++;
        sums->totals[hour % DAY_HOURS] += total / count;
        sums->count++;
        sums->total += total / count;
        sums->squares += total / count * total / count;
    }
}

static double angle_of(size_t hour)
{
    return 2 * M_PI * ((double)hour + 0.5) / DAY_HOURS;
}

/* Least squares on a sine and a cosine, each less its mean. */
static void fit(const struct sums *sums, struct daily *daily)
{
    double mean = sums->total / sums->count;
    double mean_sine = 0;
    double mean_cosine = 0;
    for (size_t hour = 0; hour < DAY_HOURS; hour++) {
        mean_sine += sums->counts[hour] * sin(angle_of(hour)) / sums->count;
        mean_cosine += sums->counts[hour] * cos(angle_of(hour)) / sums->count;
    }
    struct {
        double ss, cc, sc, sy, cy, profile;
    } sum = {0};
    for (size_t hour = 0; hour < DAY_HOURS; hour++) {
        double count = sums->counts[hour];
        double sine = sin(angle_of(hour)) - mean_sine;
        double cosine = cos(angle_of(hour)) - mean_cosine;
        double excess = sums->totals[hour] - count * mean;
        sum.ss += count * sine * sine;
        sum.cc += count * cosine * cosine;
        sum.sc += count * sine * cosine;
        sum.sy += sine * excess;
        sum.cy += cosine * excess;
        sum.profile += count > 0 ? excess * excess / count : 0;
    }
    double determinant = sum.ss * sum.cc - sum.sc * sum.sc;
    /* The samples cover too few hours of the day to fit a sine. */
    if (determinant < 0.01 * sums->count * sums->count)
        return;
    double of_sine = (sum.sy * sum.cc - sum.cy * sum.sc) / determinant;
    double of_cosine = (sum.cy * sum.ss - sum.sy * sum.sc) / determinant;
    double variation = sums->squares - sums->count * mean * mean;
    daily->amplitude = hypot(of_sine, of_cosine);
    daily->mean = sums->origin + mean - of_sine * mean_sine - of_cosine * mean_cosine;
    daily->sine_share = daily->profile_share = 0;
    daily->phase = atan2(of_cosine, of_sine);
    daily->peak_hour = fmod((M_PI / 2 - daily->phase) / (2 * M_PI) + 1, 1) * DAY_HOURS;
    if (variation > 0) {
        daily->sine_share = (of_sine * sum.sy + of_cosine * sum.cy) / variation;
        daily->profile_share = sum.profile / variation;
    }
}

static bool find_quartiles(const struct samples *samples, struct daily *daily)
{
    size_t ends[DAY_HOURS + 1] = {0};
    for (size_t i = 0; i < samples->count; i++)
        ends[hour_of_day(samples->times[i]) + 1] += isfinite(samples->values[i]) != 0;
    for (size_t hour = 1; hour <= DAY_HOURS; hour++)
        ends[hour] += ends[hour - 1];
    double *by_hour = calloc(samples->count + 1, sizeof *by_hour);
    if (!by_hour)
        return false;
    for (size_t i = 0; i < samples->count; i++)
        if (isfinite(samples->values[i]))
            by_hour[ends[hour_of_day(samples->times[i])]++] = samples->values[i];
    for (size_t hour = 0, from = 0; hour < DAY_HOURS; from = ends[hour++]) {
        daily->hours[hour].low = quantile(by_hour + from, ends[hour] - from, 0.25);
        daily->hours[hour].median = quantile(by_hour + from, ends[hour] - from, 0.5);
        daily->hours[hour].high = quantile(by_hour + from, ends[hour] - from, 0.75);
    }
    free(by_hour);
    return true;
}

bool daily_find(const struct samples *samples, struct daily *daily)
{
    daily->amplitude = daily->phase = daily->mean = daily->peak_hour = NAN;
    daily->sine_share = daily->profile_share = NAN;
    struct sums sums = {0};
    sum_hours(samples, &sums);
    if (sums.count >= 2 * DAY_HOURS)
        fit(&sums, daily);
    return find_quartiles(samples, daily);
}
