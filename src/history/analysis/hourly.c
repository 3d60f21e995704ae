#include "history/analysis/hourly.h"

#include "stats/quantile.h"

#include <stdlib.h>

bool hourly_medians(const struct samples *samples, size_t most, struct hourly *hourly)
{
    *hourly = (struct hourly){0};
    size_t end = samples->count;
    while (end > 0 && !isfinite(samples->values[end - 1]))
        end--;
    if (end == 0)
        return true;
    nanos last = samples->times[end - 1] / HOUR;
    size_t at = 0;
    while (!isfinite(samples->values[at]) || samples->times[at] / HOUR <= last - (nanos)most)
        at++;
    hourly->start = samples->times[at] / HOUR * HOUR;
    size_t count = (size_t)(last - hourly->start / HOUR + 1);
    hourly->values = calloc(count + end - at, sizeof *hourly->values);
    if (!hourly->values)
        return false;
    double *scratch = hourly->values + count;
    for (; hourly->count < count; hourly->count++) {
        nanos until = hourly->start + (nanos)(hourly->count + 1) * HOUR;
        size_t held = 0;
        for (; at < end && samples->times[at] < until; at++)
            if (isfinite(samples->values[at]))
                scratch[held++] = samples->values[at];
        hourly->values[hourly->count] = quantile(scratch, held, 0.5);
    }
    return true;
}
