/* One metric over time, in memory. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

/* Archives hold these numbers. */
enum sample_flag {
    SAMPLE_FAILED = 1,      /* the record's status is "error", for any cause */
    SAMPLE_UNREACHABLE = 2, /* with SAMPLE_FAILED: the far end was not reached */
    SAMPLE_PARTIAL = 4,     /* the measurement broke off */
    SAMPLE_LOWER_BOUND = 8, /* a host, not the path, set this figure */
    SAMPLE_OVERLAPPED = 16, /* it met another test's load */
};

/* Starts zeroed. */
struct samples {
    nanos *times;   /* since the epoch */
    double *values; /* NAN where it was not measured */
    uint8_t *flags;
    size_t count, capacity;
};

/* False if memory ran out. */
bool samples_append(struct samples *samples, nanos time, double value, unsigned flags);
bool samples_have_value(const struct samples *samples);
void samples_release(struct samples *samples);
