/* Time: instants and durations in nanoseconds. Subtract instants only within one clock. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <time.h>

typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
/* A deadline that does not come, small enough that a duration can be added to it. */
#define NEVER (INT64_MAX / 4)

static inline double nanos_to_seconds(nanos time)
{
    return (double)time / (double)SECOND;
}

static inline nanos nanos_from_seconds(double seconds)
{
    return llround(seconds * (double)SECOND);
}

static inline nanos nanos_from_timespec(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* `time` must not be negative. */
static inline struct timespec nanos_to_timespec(nanos time)
{
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

/* `to` - `from` for times that a peer chose: it wraps instead of overflowing. */
static inline nanos nanos_between(nanos from, nanos to)
{
    return (nanos)((uint64_t)to - (uint64_t)from);
}
