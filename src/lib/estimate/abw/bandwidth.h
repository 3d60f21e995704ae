/* The figures for one direction, from the trains sent so far. Rates count IP bytes. */
#pragma once

#include "estimate/abw/belief.h"
#include "estimate/abw/shaper.h"

/* What is not known is NAN. */
struct bandwidth {
    double capacity_bps;
    double available_bps;
    double low_bps, high_bps; /* meant to hold the truth nine times in ten */
    double swing_bps;         /* of the available bandwidth between trains, if it is not steady */
    double send_bps;
    double batch_period; /* seconds, if arrivals were batched */
    double bucket_bytes; /* at least, if there is a shaper */
    double peak_bps;     /* at which that bucket passed, if it was seen */
    double capacity_low_bps, capacity_high_bps;
    bool capacity_doubtful; /* that range is wide */
    bool noisy_stamps;      /* which is why */
    bool hosts_paused;      /* so often that all the load that was seen may be their doing */
    bool batched;
    bool host_limited; /* the capacity is a lower bound */
    bool unsaturated;  /* no train made a queue, so with `host_limited` the rest is one too */
    bool settled;
};

static inline bool swings_widely(const struct bandwidth *bandwidth)
{
    return bandwidth->swing_bps > 0.1 * bandwidth->capacity_bps;
}

/* The steps from samples to figures, which the plan reads too. */
struct analysis {
    struct batching batching;
    struct capacity capacity;
    struct rises rises;
    struct belief belief; /* valid if there are rises */
    struct bandwidth bandwidth;
};

/* Leaves out the belief, and so the available bandwidth. */
void analyse_capacity(struct analysis *analysis, const struct train_samples *samples);

/* For the adaptive plan. */
void analyse_trains(struct analysis *analysis, const struct train_samples *samples,
                    enum belief_effort effort);

/* For the few packets of --pairs, which can tell one link's load and no more. */
void analyse_pairs(struct analysis *analysis, const struct train_samples *samples);

/* Replaces the figures with those behind a shaper that was found. */
void analyse_shaper(struct analysis *analysis, const struct shaper *shaper);
