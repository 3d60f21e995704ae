/* The capacity of a path, from the trains that were sent back to back. */
#pragma once

#include "estimate/abw/batching.h"

struct capacity {
    double bps;               /* NAN if too little arrived */
    double low_bps, high_bps; /* what the evidence leaves open */
    double send_bps;          /* the fastest that the sender managed */
    bool sharp;               /* many gaps agree on it */
    bool host_limited;        /* the packets arrived as they left, so the path may be faster */
};

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct batching *batching);
