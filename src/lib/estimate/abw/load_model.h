/* The rise in delay that a train should meet on a path of given load.
 *
 * A train sent at R into a link of capacity C with A free makes its queue drift by (R - A) / C
 * seconds a second, while the other traffic makes it wander; and it cannot fall below empty. That
 * is a reflected Brownian motion, whose mean and spread are known. So trains near A, where the
 * queue only sometimes grows, are evidence as well as those far above it. */
#pragma once

#include "estimate/abw/rise.h"

struct link_load {
    double capacity_bps, available_bps;
};

/* One guess at the path. */
struct load {
    struct link_load narrow;
    struct link_load tight; /* the same as `narrow`, or a faster link with less free */
    double diffusion;       /* as in struct rises */
    double swing_bps;       /* standard deviation of the free rate, from one train to the next */
};

struct expected_rise {
    double mean, variance;
};

struct expected_rise load_expected_rise(const struct load *load, double rate_bps, double duration);

/* Up to a constant. Any one train may be an outlier. */
double load_log_likelihood(const struct load *load, const struct rises *rises);
