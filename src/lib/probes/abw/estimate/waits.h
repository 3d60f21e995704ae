/* What the packets of sparse trains waited. A lone packet finds a link busy for the share of the
 * time that it is in use, however its traffic comes, so these measure a load that comes in bursts
 * better than any short train. They also tell one loaded link from a second, faster one that is
 * nearly full: the two slow a fast train alike. */
#pragma once

#include "probes/abw/estimate/curve.h"

struct waits {
    double count;       /* of packets; 0 if there were too few, and the rest is then 0 too */
    double effective;   /* so many independent packets would tell as much */
    double threshold;   /* seconds; a shorter wait counts as none */
    double idle_share;  /* of the packets, which did not wait */
    double brief_share; /* the same, with those whose wait a sleeping host may explain */
    double mean;        /* seconds */
    double probe_bps;   /* the load of the sparse trains themselves */
};

struct waits waits_measure(const struct train_samples *samples, double packet_time);
