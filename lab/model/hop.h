/* One link and its first-in, first-out queue, shared with cross traffic. Times are in seconds. */
#pragma once

#include "model/cross_traffic.h"

struct hop {
    struct hop_spec spec;
    struct cross_traffic cross;
    double drained_at;     /* when all that was admitted has been paid for at the hop's rate */
    double last_departure; /* differs from `drained_at` only behind a token bucket */
};

/* The cross traffic has been flowing for long at `now`. */
void hop_init(struct hop *hop, const struct hop_spec *spec, uint64_t seed, double now);

/* Queues the cross traffic that arrives up to `now`. */
void hop_advance(struct hop *hop, double now);

/* Returns when the packet has left the hop, or NAN if the queue was full. */
double hop_forward(struct hop *hop, double arrival, size_t length);
