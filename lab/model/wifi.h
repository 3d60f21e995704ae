/* A Wi-Fi sender: it contends for the air, sends all that has queued as one aggregate (A-MPDU),
 * and the receiver hands that on when it ends. Times are in seconds. */
#pragma once

#include "base/random.h"
#include "model/path_spec.h"

struct wifi {
    struct random random;
    double air_free;      /* after all closed aggregates, and the neighbour's turns so far */
    double neighbour_due; /* when the neighbour next wants the air */
    /* The open aggregate, which later packets may still join; there is none without frames. */
    size_t frames;
    double start, payload_time;
    bool watched;       /* set by the caller to learn the open aggregate's end... */
    double watched_end; /* ...which is stored here, and `watched` cleared, when it closes */
};

void wifi_init(struct wifi *wifi, uint64_t seed, double start);

/* Closes the open aggregate if it goes on the air before `now`. */
void wifi_advance(struct wifi *wifi, double now);

/* Adds the packet to the open aggregate, or opens the next. False if the queue was full. */
bool wifi_enqueue(struct wifi *wifi, const struct hop_spec *spec, double arrival, size_t length);

/* The long-run throughput of full packets from a queue that never empties. */
double wifi_saturated_bps(const struct hop_spec *spec);
