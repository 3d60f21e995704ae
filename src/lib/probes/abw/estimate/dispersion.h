/* How back-to-back trains arrive: at what rate, in what steps, and whether a host set that rate.
 * Timestamp noise hardly changes the rate of a long train. The capacity is up to MOST_STRETCH times
 * that rate. */
#pragma once

#include "probes/abw/estimate/curve.h"

/* For the rate of a train: each end is then off by a small share of the whole. */
enum { ENOUGH_STEPS = 6 };

/* In batches of two, every other packet is held. Loose timing leaves some of those alone. */
#define BATCHED_SHARE (1.0 / 3)

enum host_limit {
    LIMIT_NONE,
    LIMIT_SENDER,   /* the packets arrived as fast as they left */
    LIMIT_RECEIVER, /* small packets came no more often than large ones, as no link would do */
    LIMIT_SOCKET,   /* the receiver's socket overflowed before any train had shown the path */
};

struct dispersion {
    double gap;  /* seconds a packet; NAN if too little arrived */
    double step; /* seconds: half of the usual train's time passes in steps that are no longer */
    double slot_share; /* of the time, in steps that only a radio or a grant would make so long */
    double held_share; /* of the packets, which were handed over together with a later one */
    double send_gap;   /* seconds a packet, at the sender's best */
    double span;       /* seconds that `gap` rests on... */
    size_t steps;      /* ...and their steps */
    size_t trains;     /* the long ones, which all this rests on */
    size_t longest;    /* the packets of the longest train */
    bool offloaded;    /* the trains were sent in bursts */
    bool batched;      /* most packets come several at once, so single gaps say nothing */
    enum host_limit limit;
};

struct dispersion dispersion_measure(const struct train_samples *samples);

/* Seconds a packet of the usual long train, counted from when its first could have come. The path
 * carried that much even if a pause then held the train and let it go in one bunch. */
double dispersion_gap_with_waits(const struct train_samples *samples,
                                 const struct dispersion *dispersion);
