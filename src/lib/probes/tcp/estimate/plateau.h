/* When a TCP transfer has left its start-up behind, and when its rate is steady enough to stop.
 * docs/accuracy.md gives the reasons for the rules. */
#pragma once

#include "probes/tcp/estimate/rounds.h"

struct flow_traits {
    size_t streams;
    double mss;
    bool ignores_loss; /* BBR and its kind; false if the congestion control is unknown */
};

enum plateau_kind {
    PLATEAU_NONE,
    PLATEAU_FULL_LINK, /* flat, and more in flight only lengthens a queue */
    PLATEAU_HELD,      /* flat for longer than any pause on the way up */
    PLATEAU_AVERAGE,   /* it fluctuates, around a mean that is now known */
};

struct plateau {
    enum plateau_kind kind;
    size_t start; /* the point of the history from which the rate holds */
};

/* Ask after each round. */
struct plateau plateau_find(const struct rounds *rounds, const struct flow_traits *traits);

/* How long to look for a plateau on a path of this idle RTT. */
nanos plateau_patience(nanos rtt);

/* The point of the history at which the start-up was over; 0 if it is not. */
size_t ramp_end(const struct rounds *rounds, const struct flow_traits *traits);
