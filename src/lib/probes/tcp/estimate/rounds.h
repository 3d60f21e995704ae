/* The history of a bulk transfer, cut into rounds of about one round trip. TCP acts once a round
 * trip and may deliver in one burst per round trip, so shorter spans have no meaningful rate. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { ROUNDS_KEPT = 512 };

/* All the streams of one direction at one instant, as either end sees them. */
struct flow_sample {
    nanos time;                 /* since the transfer began */
    uint64_t delivered;         /* bytes so far, those that wait behind a hole too */
    uint64_t congestion_events; /* so far */
    nanos held;    /* so far, the streams' mean: limited by a buffer or an offered rate */
    nanos rtt;     /* smoothed, the streams' mean; 0 if unknown */
    nanos min_rtt; /* 0 if unknown */
};

struct tcp_round {
    struct flow_sample end;
    nanos least_rtt, most_rtt;
    double rtt_area; /* the smoothed RTT integrated since the start, in square seconds */
};

/* Starts zeroed. The size is fixed: the last round of a full history grows without end. */
struct rounds {
    struct tcp_round at[ROUNDS_KEPT]; /* at[0] is the start; at[count] the latest whole round */
    size_t count;
    struct tcp_round open; /* the round under way, up to the latest sample */
    nanos due;
    struct flow_sample span_start; /* a span is the fewest whole rounds that give a peak rate */
    double previous_bps;
    double peak_bps; /* held for two spans, so that a burst after a stall does not count */
    double peak_step_bps;
    nanos peak_time; /* when the peak last rose by more than a twentieth */
};

/* Returns whether the sample ended a round. Sampling at `due` keeps the rounds even. */
bool rounds_add(struct rounds *rounds, const struct flow_sample *sample);

/* Between two points of the history; NAN if no time passed. */
double rate_between(const struct tcp_round *from, const struct tcp_round *to);
double mean_rtt_between(const struct tcp_round *from, const struct tcp_round *to);
