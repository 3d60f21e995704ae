#include "history/analysis/burden.h"

#include <stdlib.h>

/* A rise of a quarter in the burden must also be one that matters: these make it at least half a
 * millisecond of delay, or 1% of loss. */
#define DELAY_FLOOR_S 0.002
#define LOSS_FLOOR 0.04
#define TINY 1e-100

static double floor_of(enum watched watched)
{
    if (watched == WATCH_DELAY)
        return DELAY_FLOOR_S;
    return watched == WATCH_LOSS ? LOSS_FLOOR : TINY;
}

double burden_of(enum watched watched, double value)
{
    double burden = (value > 0 ? value : 0) + floor_of(watched);
    return watched == WATCH_RATE ? 1 / burden : burden;
}

double value_of(enum watched watched, double burden)
{
    double value = (watched == WATCH_RATE ? 1 / burden : burden) - floor_of(watched);
    return value > 1000 * TINY ? value : 0;
}

static bool index_hours(struct burdens *burdens)
{
    nanos first = burdens->times[0] / HOUR;
    size_t hours = (size_t)(burdens->times[burdens->count - 1] / HOUR - first + 1);
    burdens->hour_starts = calloc(hours, sizeof *burdens->hour_starts);
    for (size_t hour = 0, at = 0; burdens->hour_starts && hour < hours; hour++) {
        while (at + 1 < burdens->count && burdens->times[at] < (first + (nanos)hour) * HOUR)
            at++;
        burdens->hour_starts[hour] = at;
    }
    return burdens->hour_starts;
}

bool burdens_take(struct burdens *burdens, const struct samples *samples, enum watched watched)
{
    /* One block, which the allocator keeps for the next series. It would return two to the kernel.
     */
    nanos *times = reallocarray(NULL, samples->count + 1, sizeof(nanos) + sizeof(double));
    double *values = times ? (void *)(times + samples->count) : NULL;
    /* A lower bound may have been set by a host, and an overlapped sample by our own load. */
    unsigned unfit = SAMPLE_OVERLAPPED | (watched == WATCH_RATE ? SAMPLE_LOWER_BOUND : 0);
    size_t count = 0;
    for (size_t i = 0; times && i < samples->count; i++) {
        if (!isfinite(samples->values[i]) || samples->flags[i] & unfit)
            continue;
        times[count] = samples->times[i];
        values[count++] = burden_of(watched, samples->values[i]);
    }
    *burdens = (struct burdens){times, values, count, watched, NULL};
    return times && (count == 0 || index_hours(burdens));
}

void burdens_free(struct burdens *burdens)
{
    free(burdens->times);
    free(burdens->hour_starts);
}

size_t burdens_from(const struct burdens *burdens, nanos time)
{
    if (burdens->count == 0 || time <= burdens->times[0])
        return 0;
    if (time > burdens->times[burdens->count - 1])
        return burdens->count;
    size_t low = burdens->hour_starts[time / HOUR - burdens->times[0] / HOUR];
    for (size_t high = time % HOUR ? burdens->count : low; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (burdens->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
