/* What trains should meet on a path of first-in, first-out links with a given load.
 *
 * A train sent at R into a link of capacity C with A available makes its queue drift by (R - A) / C
 * seconds a second, while the cross traffic makes it wander; and it cannot fall below empty. That
 * is a reflected Brownian motion, whose mean and variance are known (Harrison, Brownian Motion and
 * Stochastic Flow Systems, 1985). So trains near A, where the queue only sometimes grows, are
 * evidence as well as those far above it. */
#pragma once

#include "probes/abw/estimate/trend.h"
#include "probes/abw/estimate/waits.h"

/* The mean size of the packet that a bit of cross traffic is in: on the Internet, nearly full. */
#define CROSS_PACKET_BITS (8 * 1400.0)

struct link_load {
    double capacity_bps, available_bps;
};

/* One hypothesis about the path. */
struct load {
    double entry_bps;        /* the fastest that a train can reach the narrow link */
    struct link_load narrow; /* the link of least capacity */
    struct link_load tight;  /* the same, or a faster link with less available */
    double variation_bps;    /* standard deviation of what is available, from train to train */
    /* Cross traffic that lone packets wait for and trains do not meet: bursts that are too rare,
     * and TCP flows, which slow down as soon as a train delays them. */
    double unmet_bps;
};

struct evidence {
    struct dispersion dispersion;
    struct capacity capacity;
    struct wander back_to_back; /* a second of it is a second at the dispersion rate */
    struct trends trends;
    struct waits waits;
    double send_bps;
};

struct moments {
    double mean, variance;
};

/* Of the delay over a paced train, without the errors of measuring it. */
struct moments load_expected_growth(const struct load *load, const struct evidence *evidence,
                                    double rate_bps, double duration);

/* Whether lone packets wait longer than single packets of cross traffic or the hosts explain. */
bool evidence_shows_bursts(const struct evidence *evidence);

/* Up to a constant. Any one train may be an outlier. */
double load_log_likelihood(const struct load *load, const struct evidence *evidence);
