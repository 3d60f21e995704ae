/* The other traffic at one hop, as an endless sequence of arrivals. Times are in seconds. */
#pragma once

#include "model/cross_window.h"

/* Programs that each write one block a period. */
struct cross_blocks {
    double period, byte_time;
    size_t current; /* the program that makes the next arrival */
    struct {
        double start; /* of its current block */
        size_t sent;
    } programs[CROSS_MAX_FLOWS];
};

struct cross_traffic {
    struct cross_spec spec;
    double sending_load; /* the share of the hop that it takes while sending */
    double mean_gap;     /* between packets, while sending */
    bool mixed_lengths;
    struct random random;
    double burst_start, burst_end;
    union {
        struct cross_blocks blocks;
        struct cross_window window;
    };
    double time;   /* of the next arrival; infinite without load */
    size_t length; /* of the next arrival */
};

void cross_traffic_init(struct cross_traffic *cross, const struct hop_spec *hop, uint64_t seed,
                        double start);

/* Moves on to the next arrival. The current one left the hop at `departure`, or NAN if dropped. */
void cross_traffic_next(struct cross_traffic *cross, double departure);

/* Passes over the arrivals of one stretch at `sending_load`, which starts with the current one,
 * and returns its end: about `until`, or sooner at the end of a burst. Not for CROSS_WINDOW. */
double cross_traffic_skip(struct cross_traffic *cross, double until);

/* The time in which each program of CROSS_BLOCKS writes once. */
double cross_block_period(const struct hop_spec *hop);
