#include "history/analysis/pairs.h"

#include "stats/quantile.h"

#include <stdlib.h>

enum { LEAST_FOR_CORRELATION = 3 };

static bool keep_measured(const struct samples *all, struct samples *kept)
{
    for (size_t i = 0; i < all->count; i++)
        if (isfinite(all->values[i]) && !(all->flags[i] & SAMPLE_LOWER_BOUND) &&
            !samples_append(kept, all->times[i], all->values[i], 0))
            return false;
    return true;
}

/* Moves `*at` forward to the sample nearest to `time`: the last of equals. */
static void approach(const struct samples *samples, nanos time, size_t *at)
{
    while (*at + 1 < samples->count &&
           llabs(samples->times[*at + 1] - time) <= llabs(samples->times[*at] - time))
        (*at)++;
}

static void match(const struct samples *x, const struct samples *y, nanos within,
                  struct pairing *pairing)
{
    for (size_t i = 0, near = 0, back = 0; i < x->count && y->count > 0; i++) {
        approach(y, x->times[i], &near);
        approach(x, y->times[near], &back);
        if (back == i && llabs(y->times[near] - x->times[i]) <= within)
            pairing->items[pairing->count++] =
                (struct sample_pair){x->times[i], x->values[i], y->values[near]};
    }
}

static double correlate(const double *x, const double *y, size_t count)
{
    double mean_x = 0;
    double mean_y = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += (x[i] - mean_x) / (double)(i + 1);
        mean_y += (y[i] - mean_y) / (double)(i + 1);
    }
    double xx = 0;
    double yy = 0;
    double xy = 0;
    for (size_t i = 0; i < count; i++) {
        xx += (x[i] - mean_x) * (x[i] - mean_x);
        yy += (y[i] - mean_y) * (y[i] - mean_y);
        xy += (x[i] - mean_x) * (y[i] - mean_y);
    }
    return count >= LEAST_FOR_CORRELATION && xx > 0 && yy > 0 ? xy / sqrt(xx) / sqrt(yy) : NAN;
}

static int by_value(const void *first, const void *second)
{
    double one = **(double *const *)first;
    double other = **(double *const *)second;
    return (one > other) - (one < other);
}

/* Equal values share their mean rank. */
static void turn_into_ranks(double *values, size_t count, double **order)
{
    for (size_t i = 0; i < count; i++)
        order[i] = &values[i];
    qsort(order, count, sizeof *order, by_value);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && *order[to] == *order[from])
            to++;
        for (size_t i = from; i < to; i++)
            *order[i] = (double)(from + to) / 2;
    }
}

static bool summarise(struct pairing *pairing)
{
    size_t count = pairing->count;
    double *x = calloc(3 * count + 1, sizeof *x);
    double **order = calloc(count + 1, sizeof *order);
    bool fits = x && order;
    if (fits) {
        double *y = x + count;
        double *ratios = y + count;
        size_t ratio_count = 0;
        for (size_t i = 0; i < count; i++) {
            x[i] = pairing->items[i].x;
            y[i] = pairing->items[i].y;
            if (x[i] != 0)
                ratios[ratio_count++] = y[i] / x[i];
        }
        pairing->ratio = quantile(ratios, ratio_count, 0.5);
        pairing->ratio_low = quantile(ratios, ratio_count, 0.25);
        pairing->ratio_high = quantile(ratios, ratio_count, 0.75);
        pairing->correlation = correlate(x, y, count);
        turn_into_ranks(x, count, order);
        turn_into_ranks(y, count, order);
        pairing->rank_correlation = correlate(x, y, count);
    }
    free(x);
    free(order);
    return fits;
}

bool pairing_find(const struct samples *x, const struct samples *y, nanos within,
                  struct pairing *pairing)
{
    *pairing =
        (struct pairing){calloc(x->count + 1, sizeof *pairing->items), 0, NAN, NAN, NAN, NAN, NAN};
    struct samples kept[2] = {0};
    bool fits = pairing->items && keep_measured(x, &kept[0]) && keep_measured(y, &kept[1]);
    if (fits)
        match(&kept[0], &kept[1], within, pairing);
    samples_release(&kept[0]);
    samples_release(&kept[1]);
    return fits && summarise(pairing);
}
