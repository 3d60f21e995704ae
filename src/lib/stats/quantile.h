/* Order statistics of a sample held in memory. */
#pragma once

#include <math.h>
#include <stddef.h>

void sort_ascending(double *values, size_t count);

/* The value below which `share` (0 to 1) of a sorted sample lies, interpolated; NAN if empty. */
double quantile_of_sorted(const double *sorted, size_t count, double share);

/* The same for any sample, in linear time. It is left in no useful order. None may be NAN. */
double quantile(double *values, size_t count, double share);

/* The median, and the median distance from it. Overwrites the values. */
struct centre {
    double median, deviation;
};
struct centre centre_of(double *values, size_t count);

#define NORMAL_95TH_PERCENTILE 1.645

/* The share of a standard normal distribution below `z`. */
static inline double normal_below(double z)
{
    return erfc(-z / M_SQRT2) / 2;
}
