/* How often the first packet of a train found a queue. That is the share of the time in which any
 * link is busy, so it tells one loaded link from a second, faster one that is nearly full: the two
 * slow a fast train alike. */
#pragma once

#include "estimate/abw/batching.h"

struct waits {
    double waited, passed; /* counts of trains */
    double least_wait;     /* seconds; a shorter one counts as none */
};

struct waits waits_count(const struct train_samples *samples, double packet_time);
