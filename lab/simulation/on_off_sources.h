/* Cross traffic from many senders that each start and stop, with heavy-tailed periods. Their sum
 * varies on every time scale, yet seldom stops altogether. */
#pragma once

#include "model/hop.h"

enum { MOST_SOURCES = 32 };

struct sources_spec {
    size_t count;         /* 0 for none */
    double duty;          /* the share of the time in which each one sends */
    double burst_packets; /* mean */
};

struct on_off_sources {
    struct sources_spec spec;
    struct random random;
    double gap;  /* seconds between one sender's packets */
    double bits; /* sent since time 0 */
    struct on_off_source {
        double next, burst_end;
    } senders[MOST_SOURCES];
};

void sources_init(struct on_off_sources *sources, const struct sources_spec *spec, double mean_bps,
                  uint64_t seed);

/* Puts what they send until `time` through the hop. */
void sources_feed(struct on_off_sources *sources, struct hop *hop, double time);
