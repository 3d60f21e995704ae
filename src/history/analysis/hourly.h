/* A series as one figure an hour, which evens out irregular sampling. */
#pragma once

#include "archive/samples.h"
#include "history/analysis/calendar.h"

/* The medians of the hours that end with the last sample's. */
struct hourly {
    nanos start;
    double *values; /* NAN for an hour without samples; the first and the last have some */
    size_t count;
};

/* Of at most `most` hours. False if memory ran out. free() the values. */
bool hourly_medians(const struct samples *samples, size_t most, struct hourly *hourly);
