/* The trains that lost much behind a whole head, as a policer would cut them. Rates are bit/s. */
#pragma once

#include "probes/abw/estimate/dispersion.h"

/* Of a rate: what pacing and the error of the capacity leave open. */
#define NEARLY 0.9

/* Times the rate that passed: enough to keep a bucket empty, with a third still passing. */
#define TRIAL_OVERLOAD 3.0

struct cut_trains {
    size_t head;          /* the packets of the longest such head; 0 if no train was cut */
    double trial_bps;     /* would empty such a bucket and still show its rate; or infinite */
    double delivered_bps; /* by the slowest of them; or infinite */
    /* What their second halves agree on, if that is less than any link would pass; or NAN. */
    double tail_bps;
};

/* `step` is the seconds for which the receiver may have held a train's last packets. */
struct cut_trains cut_trains_find(const struct train_samples *samples, double step,
                                  double capacity_bps);
