/* The rate at which long back-to-back trains arrive. Noise in the timestamps hardly changes it, so
 * it checks a capacity that was read from single gaps: that lies between this rate and twice it. */
#pragma once

#include "estimate/abw/trace.h"

struct dispersion {
    size_t trains;
    double gap;    /* seconds a packet, in the median train; NAN without one */
    double jitter; /* seconds by which the median stamp is behind that pace */
    bool clumped;  /* most of the time passed in stops, each followed by a rush of packets */
};

struct dispersion dispersion_measure(const struct train_samples *samples);
