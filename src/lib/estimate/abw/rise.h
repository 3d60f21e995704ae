/* What each paced train says about the load: by how much the delay rose while it lasted. */
#pragma once

#include "estimate/abw/capacity.h"
#include "estimate/abw/waits.h"

struct rise {
    double rate_bps; /* as really sent */
    double duration; /* seconds, at the sender */
    double rise;     /* seconds */
    double doubt;    /* a known error of `rise`, from lost packets and from pauses */
};

struct rises {
    struct rise items[SAMPLES_MAX_TRAINS];
    size_t count;
    struct waits waits;
    double diffusion;   /* how fast the delay wanders inside a train: variance per second */
    double stamp_noise; /* seconds, on each rise */
    bool intermittent;  /* the other traffic was seen to stop and start */
    bool restless;      /* the hosts paused often enough to lengthen the waits of sparse trains */
    bool spoiled;       /* the hosts paused so often that unseen pauses will pass for load */
    double queue_limit; /* the rise at which a queue overflowed; infinite if none did */
};

/* Leaves out what a pause of either host, a step of either clock or a full queue has spoiled. */
void rises_collect(struct rises *rises, const struct train_samples *samples,
                   const struct capacity *capacity, const struct batching *batching);
