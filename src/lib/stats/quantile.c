#include "stats/quantile.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_ascending(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare);
}

double quantile_of_sorted(const double *sorted, size_t count, double share)
{
    if (count == 0)
        return NAN;
    double position = share * (double)(count - 1);
    size_t below = (size_t)position;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

/* Moves to the front what is below `limit`, without a branch that noise would defeat. */
static size_t move_lower_first(double *values, size_t count, double limit)
{
    size_t lower = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[lower];
        values[lower] = value;
        lower += value < limit;
    }
    return lower;
}

/* Leaves no greater value before `rank`, and no smaller one after it. */
static void put_in_place(double *values, size_t count, size_t rank)
{
    struct random random = {count};
    while (count > 1) {
        double pivot = values[count < 32 ? count / 2 : random_next(&random) % count];
        size_t lower = move_lower_first(values, count, pivot);
        if (lower == 0) {
            lower = move_lower_first(values, count, nextafter(pivot, INFINITY));
            if (rank < lower || lower == 0)
                return;
        }
        if (rank < lower) {
            count = lower;
        } else {
            values += lower;
            count -= lower;
            rank -= lower;
        }
    }
}

double quantile(double *values, size_t count, double share)
{
    if (count == 0)
        return NAN;
    double position = share * (double)(count - 1);
    size_t rank = (size_t)position;
    put_in_place(values, count, rank);
    if (position == (double)rank)
        return values[rank];
    double next = INFINITY;
    for (size_t i = rank + 1; i < count; i++)
        next = values[i] < next ? values[i] : next;
    return values[rank] + (position - (double)rank) * (next - values[rank]);
}

struct centre centre_of(double *values, size_t count)
{
    double median = quantile(values, count, 0.5);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    return (struct centre){median, quantile(values, count, 0.5)};
}
