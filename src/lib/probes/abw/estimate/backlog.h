/* Links that have no fixed packet time: radios, links that send in grants, and empty token buckets.
 * Their delay grows at the start of any train and then levels off, which is no sign of load. So
 * only the steps with a backlog behind them are read. Over those,
 *
 *     time to arrive = bits / capacity + utilisation * time to send
 *
 * and trains offered at different rates give both unknowns. */
#pragma once

#include "probes/abw/estimate/dispersion.h"

struct backlog {
    double capacity_bps; /* averaged over the run */
    double available_bps;
    double below_bps, above_bps; /* how far the range reaches from that */
    double deviation_bps;        /* of the capacity, from train to train */
    double latest_bps;           /* at which the latest train arrived */
    size_t trains;
};

/* Behind a shaper only what follows each train's knee is read. */
struct backlog backlog_fit(const struct train_samples *samples, const struct dispersion *dispersion,
                           bool shaped);
