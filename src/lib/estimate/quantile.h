/* Order statistics of a sample held in memory. */
#pragma once

#include <stddef.h>

void sort_ascending(double *values, size_t count);

/* The value below which `share` (0 to 1) of a sorted sample lies, interpolated; NAN if empty. */
double quantile_of_sorted(const double *sorted, size_t count, double share);

/* The same for any sample, which is left sorted. */
double quantile(double *values, size_t count, double share);

#define NORMAL_95TH_PERCENTILE 1.645
