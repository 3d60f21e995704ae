/* The next hours of a series' hourly medians, by whichever method did best on its own past. */
#pragma once

#include "archive/samples.h"
#include "base/failure.h"

enum forecast_method { BY_LAST, BY_AVERAGE, BY_LAST_WEEK, BY_HOLT_WINTERS, FORECAST_METHODS };
enum { FORECAST_MAX_HOURS = 168 };

/* The share of hours that the interval is meant to hold. */
#define FORECAST_COVERAGE 0.9

const char *forecast_method_name(enum forecast_method method);

struct forecast {
    enum forecast_method method;
    struct {
        nanos time; /* the start of the hour */
        double value, low, high;
    } hours[FORECAST_MAX_HOURS];
    size_t count;

    /* From a back-test in which each forecast, choice of method and interval used only its past:
     * mean absolute errors (NAN for a method without enough history), and the share of hours that
     * fell inside the interval. */
    double error, method_errors[FORECAST_METHODS], coverage;
    size_t tested_hours;
};

/* For 1 to FORECAST_MAX_HOURS after the last sample. `samples` are in order of time. Too short a
 * history fails with CAUSE_INPUT. */
bool forecast_make(const struct samples *samples, size_t hours, struct forecast *forecast,
                   struct failure *failure);
