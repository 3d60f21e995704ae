/* How often the first packet of a train found a queue. That is the share of the time in which any
 * link is busy, so it tells one loaded link from a second, faster one that is nearly full: the two
 * slow a fast train alike. */
#pragma once

#include "estimate/abw/batching.h"

#define WAITS_BASE_QUANTILE 0.3

struct waits {
    double waited, passed; /* counts of trains */
    double least_wait;     /* seconds; a shorter one counts as none */
    /* Of the packets of sparse trains: by how much, on average, the waits above the base quantile
     * exceed it. Unlike the mean wait, that needs no floor and is hardly changed by noise. */
    double spread;
    double sparse_count, sparse_bps;
};

/* A sparse train samples the queues, and is too slow to build one. */
static inline bool train_is_sparse(const struct train *train, double packet_time)
{
    return nanos_to_seconds(train->gap) > 12 * packet_time;
}

struct waits waits_count(const struct train_samples *samples, double packet_time);
