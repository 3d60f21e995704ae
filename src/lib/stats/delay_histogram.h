/* Quantiles of any number of delays in fixed memory, to within 0.5%, from 1 us to 100 s. */
#pragma once

#include "base/nanos.h"

enum { DELAY_BINS = 1856 };

/* Starts zeroed. */
struct delay_histogram {
    uint64_t bins[DELAY_BINS];
    uint64_t count;
    nanos least, most;
};

void delay_histogram_add(struct delay_histogram *histogram, nanos delay);

/* In seconds; NAN if empty. */
double delay_histogram_quantile(const struct delay_histogram *histogram, double share);
