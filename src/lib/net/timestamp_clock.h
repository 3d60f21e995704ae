/* Brings the kernel's packet timestamps, which are on the wall clock, onto the monotonic one, so
 * that a step of the wall clock changes no gap and no delay. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>

struct timestamp_clock {
    nanos ahead;  /* the wall clock, of the monotonic one */
    nanos before; /* the same until the latest step */
    nanos stepped_at;
    bool timestamps_lag; /* that step was this process's alone, as under libfaketime */
};

void timestamp_clock_init(struct timestamp_clock *clock);

/* Looks for a step, and returns the monotonic time. Call it after reading timestamps. */
nanos timestamp_clock_follow(struct timestamp_clock *clock);

/* Converts a timestamp that was taken between two monotonic times, on either side of the latest
 * step. Returns whether it fits there. If not, `*time` is off by an amount that stays the same. */
bool timestamp_clock_convert(struct timestamp_clock *clock, nanos timestamp, nanos earliest,
                             nanos latest, nanos *time);
