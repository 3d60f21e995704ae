#pragma once

#include "base/nanos.h"

/* For schedules and deadlines. */
static inline nanos clock_monotonic(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanos_from_timespec(now);
}

/* The clock of the kernel's packet timestamps. It can step. */
static inline nanos clock_wall(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanos_from_timespec(now);
}
