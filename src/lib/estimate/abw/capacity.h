/* The capacity of a path, from the trains that were sent back to back. */
#pragma once

#include "estimate/abw/batching.h"

/* The mean size of the packet that a bit of other traffic is in: on the Internet, nearly full. */
#define CROSS_PACKET_BITS (8 * 1400.0)

/* How back-to-back trains filled batches. */
struct batch_spread {
    double mean_bps;
    double variance; /* of one gap over its squared mean, scaled to packets like other traffic's */
    double count;    /* 0 unless the capacity comes from batches */
};

struct capacity {
    double bps;               /* NAN if too little arrived */
    double low_bps, high_bps; /* what the evidence leaves open */
    double send_bps;          /* the fastest that the sender managed */
    double train_bps;         /* at which long trains arrived, if `unconfirmed`; else 0 */
    bool sharp;               /* many gaps agree on it */
    bool host_limited;        /* the packets arrived as they left, so the path may be faster */
    bool unconfirmed;         /* it rests on one packet */
    bool noisy;               /* gaps and trains disagree, and `bps` is the rate of the trains */
    double jitter;            /* then, how late a stamp usually is, in seconds */
    struct batch_spread batches;
};

/* All that noisy timestamps leave: the rate at which long trains arrived. */
static inline struct capacity capacity_from_noisy_trains(double bps, double jitter)
{
    return (struct capacity){bps, 0.9 * bps, 1.3 * bps, .noisy = true, .jitter = jitter};
}

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct batching *batching);
