/* Days and weeks, in UTC. Times are not negative. */
#pragma once

#include "base/nanos.h"

#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)

enum { DAY_HOURS = 24, WEEK_HOURS = 168 };

static inline size_t hour_of_day(nanos time)
{
    return (size_t)(time / HOUR % DAY_HOURS);
}

static inline size_t hour_of_week(nanos time)
{
    return (size_t)(time / HOUR % WEEK_HOURS);
}
