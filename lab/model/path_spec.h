/* What one direction of an emulated path is like, and its one-line text form:
 *
 *     rate=100M load=30% queue=50ms rate=1G delay=20ms loss=0.1%
 *
 * Each `rate` or `trace` starts a hop, and the hop settings after it describe that hop.
 *
 *     hop:     rate, queue, bucket, peak
 *     Wi-Fi:   wifi, hold, frames, airtime
 *     grants:  grant, vary, vary-time, stall, stall-gap; or trace, trace-start
 *     cross:   cross (constant, poisson, bursty, blocks, window), load, on, duty, flows, block,
 *              window, cross-rtt
 *     path:    delay or rtt, jitter, loss, duplicate, reorder, reorder-by, mtu, batch, batch-gap,
 *              offload (on, off), seed
 *
 * Rates are bits of IP packets a second (k, M, G), times are seconds (us, ms, s), shares are
 * ratios or percentages, and sizes are bytes (K and M are binary).
 */
#pragma once

#include "base/nanos.h"
#include "model/recording.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    PATH_MAX_HOPS = 4,
    PATH_FULL_PACKET = 1500,
    CROSS_MAX_FLOWS = 16,
    WIFI_MAX_FRAMES = 256, /* 802.11ax's block acknowledgement covers this many */
};

enum cross_kind {
    CROSS_POISSON,  /* random arrivals of mixed sizes */
    CROSS_CONSTANT, /* evenly spaced 1500-byte packets */
    CROSS_BURSTY,   /* Poisson, switched on and off for heavy-tailed times */
    CROSS_BLOCKS,   /* programs that each write a block at the peak rate, periodically */
    CROSS_WINDOW,   /* self-clocked flows with a fixed window; only on a wire without a bucket */
};

struct cross_spec {
    enum cross_kind kind;
    double load;   /* long-run share of the hop's capacity; not for CROSS_WINDOW */
    nanos on;      /* bursty: mean length of a burst */
    double duty;   /* bursty: share of the time spent in bursts */
    size_t flows;  /* blocks: how many programs */
    size_t block;  /* blocks: the bytes of one; window: the largest clump */
    size_t window; /* window: the bytes that all flows together keep in flight */
    nanos rtt;     /* window: their round trip, without this hop */
};

enum link_kind { LINK_WIRE, LINK_WIFI, LINK_GRANTS };

struct wifi_spec {
    double neighbour; /* share of the time for which another network holds the air... */
    nanos hold;       /* ...this long at a time */
    size_t frames;    /* the most in one aggregate */
    nanos airtime;    /* the longest that an aggregate's frames may take */
};

struct grant_spec {
    nanos period;
    double vary;                       /* standard deviation of the rate's natural logarithm */
    nanos vary_time;                   /* in which its autocorrelation falls to 1/e */
    nanos stall;                       /* length of a time without grants */
    nanos stall_gap;                   /* mean time from one stall to the next */
    const struct recording *recording; /* if set, it replaces all of the above */
    nanos recording_start;             /* the point of it at which the path starts */
};

struct hop_spec {
    enum link_kind link; /* a path has at most one Wi-Fi hop */
    double rate_bps;     /* Wi-Fi: the PHY rate; grants: the mean outside stalls */
    nanos queue;         /* a packet that would wait longer is dropped */
    struct cross_spec cross;
    size_t bucket;   /* a wire: bytes that may pass at `peak_bps`; 0 for no token bucket */
    double peak_bps; /* the wire behind a token bucket, a grant or an aggregate, or before blocks */
    struct wifi_spec wifi;
    struct grant_spec grants;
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
    bool offload;     /* segmentation offload, and GRO: a batch arrives at one instant */
    uint64_t seed;
};

/* Returns NULL, or the first bad setting: a pointer into `text`. */
const char *path_spec_parse(struct path_spec *spec, const char *text);

/* The truth, in IP bits a second: the slowest hop, and the least left free at any hop in the long
 * run. Both are infinite on a path without hops. Wi-Fi counts with its saturated throughput, and
 * grants with their mean; path_model.h has the truth for a given stretch of time. */
double path_capacity_bps(const struct path_spec *spec);
double path_available_bps(const struct path_spec *spec);

/* The same for one hop: its capacity, and the share of that which cross traffic takes. */
double hop_capacity_bps(const struct hop_spec *hop);
double hop_load(const struct hop_spec *hop);
