/* The capacity from single gaps, where the timestamps resolve them. */
#pragma once

#include "probes/abw/estimate/dispersion.h"

struct capacity {
    double bps;               /* NAN if too little arrived */
    double low_bps, high_bps; /* what the evidence leaves open */
    double mode_share;        /* of the gaps, which agree on it */
    bool sharp;               /* that is many */
    bool
        access_delay; /* the gaps show a radio's PHY rate, which its overhead leaves out of reach */
    bool unresolved;  /* the gaps say nothing: `bps` is the dispersion rate, which load lowers */
};

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct dispersion *dispersion);

/* The rate at which most small packets follow each other late in a train, when any bucket is empty.
 * Under per-flow queueing that is the link's, since several of them fit one turn. */
double capacity_of_small_packets(const struct train_samples *samples);
