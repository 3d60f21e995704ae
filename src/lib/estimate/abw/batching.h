/* Batched arrivals: interrupt coalescing or GRO hands over several packets at once, so the gaps
 * inside a batch show the receiver's speed and nothing of the path. */
#pragma once

#include "estimate/abw/trace.h"

struct batching {
    bool found;
    double period;    /* seconds from one batch to the next */
    double threshold; /* a longer gap starts a batch */
};

struct batching batching_detect(const struct train_samples *samples);

/* Keeps one point a batch, its first: the only one whose time does not depend on how many came
 * with it. Does nothing unless batching was found. */
void batching_thin(const struct batching *batching, struct trace *trace);
