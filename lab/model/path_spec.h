/* What one direction of an emulated path is like, and its one-line text form:
 *
 *     rate=100M load=30% queue=50ms rate=1G delay=20ms loss=0.1%
 *
 * Each `rate` starts a hop, and the hop settings after it describe that hop.
 *
 *     hop:   rate, queue, load, cross (constant, poisson, bursty), on, duty, bucket, peak
 *     path:  delay or rtt, jitter, loss, duplicate, reorder, reorder-by, mtu, batch, batch-gap,
 * seed
 *
 * Rates are bits of IP packets a second (k, M, G), times are seconds (us, ms, s), shares are
 * ratios or percentages, and sizes are bytes (K and M are binary).
 */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { PATH_MAX_HOPS = 4 };

enum cross_kind {
    CROSS_POISSON,  /* random arrivals of mixed sizes */
    CROSS_CONSTANT, /* evenly spaced 1500-byte packets */
    CROSS_BURSTY,   /* Poisson, switched on and off for heavy-tailed times */
};

struct cross_spec {
    enum cross_kind kind;
    double load; /* long-run share of the hop's rate */
    nanos on;    /* bursty: mean length of a burst */
    double duty; /* bursty: share of the time spent in bursts */
};

struct hop_spec {
    double rate_bps;
    nanos queue; /* a packet that would wait longer is dropped */
    struct cross_spec cross;
    size_t bucket;   /* bytes that may pass at `peak_bps`; 0 for a plain wire */
    double peak_bps; /* the wire behind a token bucket */
};

struct path_spec {
    struct hop_spec hops[PATH_MAX_HOPS];
    size_t hop_count; /* with none, the path has no rate limit */
    nanos delay;      /* one way; `rtt` sets it to half its value */
    nanos jitter;     /* mean of an exponential extra delay that keeps the order */
    double loss;
    double duplicate;
    double reorder;   /* share of packets that are held back... */
    nanos reorder_by; /* ...for this long */
    size_t mtu;       /* longer packets vanish; 0 for no limit */
    nanos batch;      /* an arrival is held this long, and those behind it come with it... */
    nanos batch_gap;  /* ...this far apart */
    uint64_t seed;
};

/* Returns NULL, or the first bad setting: a pointer into `text`. */
const char *path_spec_parse(struct path_spec *spec, const char *text);

/* The truth, in IP bits a second: the slowest hop, and the least left free at any hop in the long
 * run. Both are infinite on a path without hops. */
double path_capacity_bps(const struct path_spec *spec);
double path_available_bps(const struct path_spec *spec);
