/* The token bucket that all trains together have met, if its every drop or delay can be replayed.
 * That needs a bucket which other traffic leaves alone; shaper.h reads the other shapers, and
 * the other policers get a rough rate from the trains that they cut. */
#pragma once

#include "probes/abw/estimate/capacity.h"
#include "probes/abw/estimate/cut_trains.h"
#include "stats/token_bucket.h"

struct limiter {
    struct token_bucket bucket;
    double waited_bps; /* the pace of the packets that seemed to wait for tokens, or NAN */
    bool drops;        /* more packets than it delays */
    bool policed;      /* it has no queue */
    struct cut_trains cut;
};

struct limiter limiter_find(const struct train_samples *samples,
                            const struct dispersion *dispersion, const struct capacity *capacity);

/* The bytes of the longest train that was offered at about this rate or more, and got through. */
double limiter_tested_burst(const struct train_samples *samples, double bps);
