/* How a series goes with the time of day, in UTC. */
#pragma once

#include "archive/samples.h"
#include "history/analysis/calendar.h"

/* What cannot be known is NAN: an hour without samples, and the fit with under two days of them. */
struct daily {
    struct {
        double low, median, high; /* quartiles */
    } hours[DAY_HOURS];

    /* amplitude * sin(2 pi t / 24 h + phase) + mean, fitted to the hourly means */
    double amplitude, phase, mean;
    double peak_hour;

    /* The shares of the hourly means' variance that the sine explains, and a mean for each hour of
     * the day. */
    double sine_share, profile_share;
};

/* `samples` are in order of time. False if memory ran out. */
bool daily_find(const struct samples *samples, struct daily *daily);
