#include "history/analysis/severity.h"

#include <stdlib.h>

/* These offsets are added to delay and loss, so that a 25% rise in severity is one that matters: at
 * least half a millisecond of delay, or 1% of loss. */
#define DELAY_OFFSET_S 0.002
#define LOSS_OFFSET 0.04
#define TINY 1e-100

static double offset_of(enum watched watched)
{
    if (watched == WATCH_DELAY)
        return DELAY_OFFSET_S;
    return watched == WATCH_LOSS ? LOSS_OFFSET : TINY;
}

double severity_of(enum watched watched, double value)
{
    double severity = (value > 0 ? value : 0) + offset_of(watched);
    return watched == WATCH_RATE ? 1 / severity : severity;
}

double value_of(enum watched watched, double severity)
{
    double value = (watched == WATCH_RATE ? 1 / severity : severity) - offset_of(watched);
    return value > 1000 * TINY ? value : 0;
}

static bool index_hours(struct severities *severities)
{
    nanos first = severities->times[0] / HOUR;
    size_t hours = (size_t)(severities->times[severities->count - 1] / HOUR - first + 1);
    severities->hour_starts = calloc(hours, sizeof *severities->hour_starts);
    for (size_t hour = 0, at = 0; severities->hour_starts && hour < hours; hour++) {
        while (at + 1 < severities->count && severities->times[at] < (first + (nanos)hour) * HOUR)
            at++;
        severities->hour_starts[hour] = at;
    }
    return severities->hour_starts;
}

bool severities_take(struct severities *severities, const struct samples *samples,
                     enum watched watched)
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
        values[count++] = severity_of(watched, samples->values[i]);
    }
    *severities = (struct severities){times, values, count, watched, NULL};
    return times && (count == 0 || index_hours(severities));
}

void severities_free(struct severities *severities)
{
    free(severities->times);
    free(severities->hour_starts);
}

size_t severities_from(const struct severities *severities, nanos time)
{
    if (severities->count == 0 || time <= severities->times[0])
        return 0;
    if (time > severities->times[severities->count - 1])
        return severities->count;
    size_t low = severities->hour_starts[time / HOUR - severities->times[0] / HOUR];
    for (size_t high = time % HOUR ? severities->count : low; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (severities->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
