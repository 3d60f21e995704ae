/* One-way delay above its minimum, between clocks with any fixed offset. */
#pragma once

#include "stats/delay_histogram.h"

/* Starts zeroed. The minimum is known only at the end, so delays are kept as distances from the
 * first, which met no queue of the test's own making. */
struct transit {
    nanos first;
    struct delay_histogram above, below;
};

/* `time` is the arrival less the departure, modulo 2^64. */
void transit_add(struct transit *transit, nanos time);

/* In seconds above the least; NAN with fewer than two samples. */
double transit_quantile(const struct transit *transit, double share);
