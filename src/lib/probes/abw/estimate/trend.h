/* What each paced train says about the load: by how much the one-way delay grew while it lasted. */
#pragma once

#include "probes/abw/estimate/capacity.h"
#include "probes/abw/estimate/wander.h"

struct trend {
    double rate_bps; /* as really sent */
    double duration; /* seconds, at the sender */
    double growth;   /* seconds */
    double error;    /* standard error of `growth` from timestamps, lost packets and pauses */
};

struct trends {
    struct trend items[SAMPLES_MAX_TRAINS];
    size_t count;
    struct wander wander;
    double pause_share; /* of the time, in which a host was seen to stand still */
    double queue_limit; /* the growth at which a queue overflowed; infinite if none did */
};

/* Of the time, in which the sender of paced and sparse trains stood still. */
double trends_pause_share(const struct train_samples *samples);

/* Leaves out what a pause of either host, a step of either clock or a full queue has spoiled. */
void trends_collect(struct trends *trends, const struct train_samples *samples,
                    const struct capacity *capacity, const struct dispersion *dispersion);
