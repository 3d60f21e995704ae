/* When each datagram of a paced stream is due. Times count from its start. */
#pragma once

#include "base/nanos.h"
#include "base/random.h"

#include <stdbool.h>

struct schedule {
    uint64_t total, taken;
    nanos duration; /* 0: everything is due at once */
    bool poisson;
    struct random random;
    double planned;  /* for the next datagram */
    double slip;     /* lateness that will not be made up */
    double earliest; /* keeps catching up from being a burst */
};

/* Spreads exactly `total` datagrams over `duration`: evenly, or as a Poisson process that is known
 * to have that many events, so that chance does not change the rate. */
void schedule_init(struct schedule *schedule, uint64_t total, nanos duration, bool poisson,
                   uint64_t seed);

nanos schedule_due(const struct schedule *schedule);

/* The next `count` datagrams left at `now`. After a stall the rest come half as fast again until
 * they are on time, and no more than 100 ms are made up. */
void schedule_advance(struct schedule *schedule, uint64_t count, nanos now);
