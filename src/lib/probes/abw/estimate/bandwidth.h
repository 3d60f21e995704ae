/* The figures for one direction, from the trains sent so far. Rates count IP bytes. The same
 * samples always give the same figures, so a measurement can be replayed. */
#pragma once

#include "probes/abw/estimate/backlog.h"
#include "probes/abw/estimate/limiter.h"
#include "probes/abw/estimate/posterior.h"
#include "probes/abw/estimate/shaper.h"

/* What is not known is NAN. */
struct bandwidth {
    double capacity_bps;
    double capacity_low_bps, capacity_high_bps;
    double available_bps;
    double low_bps, high_bps;  /* meant to hold the truth nine times in ten */
    double variation_bps;      /* of the available bandwidth between trains, if it is not steady */
    double step;               /* seconds between batches, aggregates or grants, if there are any */
    double bucket_bytes;       /* at least, if there is a shaper */
    double peak_bps;           /* at which that bucket passed, if it was seen */
    double held_to_bps;        /* by what may be a bucket, which was not confirmed */
    double tested_burst_bytes; /* a larger bucket would not have been seen */
    bool policed;              /* the bucket drops what it cannot pass */
    enum host_limit limit;     /* with one, the capacity is a lower bound */
    bool unsaturated;          /* no train made a queue, so with `limit` the rest is one too */
    bool capacity_uncertain;   /* its range is wide */
    bool fair_share;           /* per-flow queueing: what is available is one flow's share */
    bool hosts_paused;         /* so often that all the load that was seen may be their doing */
    bool batched;              /* by the receiver */
    bool variable_rate;        /* the link's own rate varies, or comes in grants */
    bool settled;
};

/* How the curves are read. */
enum bottleneck {
    BOTTLENECK_FIXED_RATE, /* by the posterior over the load */
    BOTTLENECK_VARIABLE,   /* by their backlogged steps */
    BOTTLENECK_SHAPER,     /* by the backlogged steps behind their knees */
    BOTTLENECK_LIMITER,    /* by a replay of the token bucket */
};

/* The steps from samples to figures, which the plan reads too. */
struct analysis {
    enum bottleneck bottleneck;
    struct evidence evidence;
    struct shaper shaper;
    struct limiter limiter;
    struct posterior posterior; /* of a fixed rate, once there is a capacity */
    struct backlog backlog;     /* of the other types */
    struct bandwidth bandwidth;
};

void analyse_trains(struct analysis *analysis, const struct train_samples *samples,
                    enum effort effort);
