/* The other traffic at one hop, as an endless sequence of arrivals. Times are in seconds. */
#pragma once

#include "base/random.h"
#include "model/path_spec.h"

struct cross_traffic {
    struct cross_spec spec;
    double mean_gap; /* between packets, while sending */
    struct random random;
    double burst_start, burst_end;
    double time;   /* of the next arrival; infinite without load */
    size_t length; /* of the next arrival */
};

void cross_traffic_init(struct cross_traffic *cross, const struct hop_spec *hop, uint64_t seed,
                        double start);

/* Moves on to the first arrival after `time`, which is no earlier than the current one. */
void cross_traffic_next(struct cross_traffic *cross, double time);
