/* Samples as a picture can show them: few enough to read, with gaps and outliers known. */
#pragma once

#include "archive/archive.h"

/* A series, row for row. All but `values` may be NULL. */
struct readings {
    const struct samples *values, *lows, *highs, *losses;
};

/* One sample, or all that fall in a stretch of time. What none of them has is NAN. */
struct column {
    double time_s;
    double median, quartiles[2], low, high; /* lower bounds are left out */
    double lower_bound;                     /* their median */
    double loss;                            /* the mean */
    bool has_failure, follows_gap;
};

struct columns {
    struct column *items;
    size_t count;
    bool are_merged;
    double ceiling; /* of the highs; see outlier_ceiling */
};

/* About `most` at most. False if memory ran out. free() the items. */
bool columns_make(struct readings readings, struct span span, size_t most, struct columns *columns);

/* The highest of the values, but for a few that are so high that an axis which held them would
 * flatten the rest. INFINITY if there are no such. NANs are passed over. */
double outlier_ceiling(const double *values, size_t count);

/* The first sample at or after `time`. */
size_t samples_from(const struct samples *samples, nanos time);
