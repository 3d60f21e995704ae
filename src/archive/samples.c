#include "archive/samples.h"

#include <stdlib.h>

static bool grow(struct samples *samples)
{
    size_t capacity = samples->capacity ? 2 * samples->capacity : 1024;
    nanos *times = reallocarray(samples->times, capacity, sizeof *times);
    if (times)
        samples->times = times;
    double *values = reallocarray(samples->values, capacity, sizeof *values);
    if (values)
        samples->values = values;
    uint8_t *flags = realloc(samples->flags, capacity);
    if (flags)
        samples->flags = flags;
    if (!times || !values || !flags)
        return false;
    samples->capacity = capacity;
    return true;
}

bool samples_append(struct samples *samples, nanos time, double value, unsigned flags)
{
    if (samples->count == samples->capacity && !grow(samples))
        return false;
    samples->times[samples->count] = time;
    samples->values[samples->count] = value;
    samples->flags[samples->count++] = (uint8_t)flags;
    return true;
}

bool samples_have_value(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (!isnan(samples->values[i]))
            return true;
    return false;
}

void samples_release(struct samples *samples)
{
    free(samples->times);
    free(samples->values);
    free(samples->flags);
    *samples = (struct samples){0};
}
