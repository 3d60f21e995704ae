/* One link and its first-in, first-out queue, shared with cross traffic. Times are in seconds. */
#pragma once

#include "model/cross_traffic.h"
#include "model/grants.h"
#include "model/wifi.h"

struct hop {
    struct hop_spec spec;
    struct cross_traffic cross;
    double memory;         /* how far back single packets of cross traffic still shape the queue */
    double drained_at;     /* a wire: when all that was admitted has been paid for at its rate */
    double last_departure; /* on a wire, differs from `drained_at` only behind a token bucket */
    union {
        struct wifi wifi;
        struct grant_queue grants;
    };
};

/* The cross traffic has been flowing for long at `now`. */
void hop_init(struct hop *hop, const struct hop_spec *spec, uint64_t seed, double now);

/* Queues the cross traffic that arrives up to `now`. */
void hop_advance(struct hop *hop, double now);

/* Returns when the packet has left the hop, or NAN if the queue was full. A Wi-Fi hop returns
 * INFINITY for a packet that it took, which is then in its open aggregate. */
double hop_forward(struct hop *hop, double arrival, size_t length);

/* When a packet leaves whose grant or aggregate ended at `ready`: those that come together follow
 * each other at the peak rate. */
double hop_hand_on(struct hop *hop, double ready, size_t length);
