/* Brings the kernel's packet timestamps, which are on the wall clock, onto the monotonic one, so
 * that a step of the wall clock changes no gap and no delay. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

struct stamp_clock {
    nanos ahead;  /* the wall clock, of the monotonic one */
    nanos before; /* the same until the latest step */
    nanos stepped_at;
    bool stamps_lag; /* that step was this process's alone, as under libfaketime */
};

void stamp_clock_init(struct stamp_clock *clock);

/* Looks for a step, and returns the monotonic time. Call it after reading stamps. */
nanos stamp_clock_follow(struct stamp_clock *clock);

/* Converts a stamp that was taken between two monotonic times, on either side of the latest step.
 * Returns whether it fits there. If not, `*time` is off by an amount that stays the same. */
bool stamp_clock_convert(struct stamp_clock *clock, nanos stamp, nanos earliest, nanos latest,
                         nanos *time);
