/* Sending on time. A sleep ends tens of microseconds late, in a virtual machine often a
 * millisecond, and a packet at 1 Gbit/s takes 12 microseconds. So a sender sleeps until PACE_MARGIN
 * before the time and spins for the rest. */
#pragma once

#include "net/clock.h"

#include <sys/prctl.h>

#define PACE_MARGIN (1500 * MICROSECOND)

/* Until when to sleep, for a send that is due at this monotonic time. */
static inline nanos pace_wake_time(nanos due)
{
    return due - PACE_MARGIN;
}

/* Returns the time at which it stopped. */
static inline nanos pace_spin_until(nanos due)
{
    nanos now = clock_monotonic();
    while (now < due)
        now = clock_monotonic();
    return now;
}

/* By default the kernel adds up to 50 us to each sleep of the calling thread. */
static inline void pace_sharpen_sleeps(void)
{
    prctl(PR_SET_TIMERSLACK, 1UL);
}
