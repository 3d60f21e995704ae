/* What the rises leave open about the load: draws from the posterior over `struct load`. Their
 * spread is the stated range, and shows which train would teach the most. */
#pragma once

#include "estimate/abw/load_model.h"

enum { BELIEF_DRAWS = 256 };

struct belief {
    struct load draws[BELIEF_DRAWS];
};

enum belief_effort {
    BELIEF_ROUGH, /* enough to plan the next round, which is waiting */
    BELIEF_THOROUGH,
};

/* The same evidence always gives the same draws. */
void belief_form(struct belief *belief, const struct rises *rises, const struct capacity *capacity,
                 enum belief_effort level);

double belief_available_bps(const struct belief *belief, double quantile_share);
double belief_capacity_bps(const struct belief *belief);
double belief_swing_bps(const struct belief *belief);

/* That a link other than the narrow one has clearly less free. */
double belief_second_link_chance(const struct belief *belief);

/* By how much `trains` such trains should reduce the variance of the available bandwidth. */
double belief_gain(const struct belief *belief, const struct rises *rises, double rate_bps,
                   double duration, double trains);
