/* The token bucket that all trains together have met, if its every drop or delay can be replayed.
 * That needs a bucket which other traffic leaves alone; shaper.h reads the others. */
#pragma once

#include "probes/abw/estimate/capacity.h"
#include "stats/token_bucket.h"

struct limiter {
    struct token_bucket bucket;
    double waited_bps; /* the pace of the packets that seemed to wait for tokens, or NAN */
    bool drops;        /* more than it queues */
    bool policed;      /* it has no queue */
    /* Of the trains that lost much behind a whole head, which a policer may have cut: the packets
     * of that head, and a rate in bit/s that would empty such a bucket and still show its rate. */
    size_t head;
    double trial_bps;
    double delivered_bps; /* by the slowest of those trains; infinite without any */
};

struct limiter limiter_find(const struct train_samples *samples, const struct capacity *capacity);

/* The bytes of the longest train that was offered at about this rate or more, and got through. */
double limiter_tested_burst(const struct train_samples *samples, double bps);
