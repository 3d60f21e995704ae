/* Order statistics in linear time, for the loops that cannot afford a sort. */
#pragma once

#include <stddef.h>

/* As quantile(), but it leaves the values in no useful order. None may be NAN. */
double select_quantile(double *values, size_t count, double share);

/* The median, and the median distance from it. Overwrites the values. */
struct centre {
    double median, deviation;
};
struct centre centre_of(double *values, size_t count);

/* Times a median deviation, the standard deviation of normal noise. */
#define DEVIATIONS_PER_MAD 1.4826
