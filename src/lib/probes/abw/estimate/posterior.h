/* What the evidence leaves open about the load: draws from the posterior over `struct load`. Their
 * spread is the stated range, and shows which train would teach the most. */
#pragma once

#include "probes/abw/estimate/load_model.h"

enum { POSTERIOR_DRAWS = 256 };

struct posterior {
    struct load draws[POSTERIOR_DRAWS];
};

enum effort {
    EFFORT_ROUGH, /* enough to plan the next round, which is waiting */
    EFFORT_THOROUGH,
};

/* The same evidence always gives the same draws. */
void posterior_sample(struct posterior *posterior, const struct evidence *evidence,
                      enum effort effort);

/* Quantiles: `share` is from 0 to 1. */
double posterior_available_bps(const struct posterior *posterior, double share);
double posterior_capacity_bps(const struct posterior *posterior, double share);
double posterior_variation_bps(const struct posterior *posterior, double share);

/* The same of what is available over a longer time than the trains sampled. Bursts outlast the
 * pauses between trains, so a share of each draw's own variation stays however many there are. */
double posterior_lasting_available_bps(const struct posterior *posterior,
                                       const struct evidence *evidence, double share);

/* By how much `trains` such trains should reduce the variances of the available bandwidth and the
 * capacity together. */
double posterior_gain(const struct posterior *posterior, const struct evidence *evidence,
                      double rate_bps, double duration, double trains);
