/* The capacity from single gaps, where the timestamps resolve them. */
#pragma once

#include "estimate/abw/dispersion.h"

struct capacity {
    double bps;               /* NAN if too little arrived */
    double low_bps, high_bps; /* what the evidence leaves open */
    double mode_share;        /* of the gaps, which agree on it */
    bool sharp;               /* that is many */
    bool unresolved; /* the gaps say nothing: `bps` is the dispersion rate, which load lowers */
};

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct dispersion *dispersion);
