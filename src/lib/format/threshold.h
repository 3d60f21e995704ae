/* Thresholds of the Monitoring Plugins kind: "METRIC=RANGE", with commas between several. */
#pragma once

#include "format/fields.h"

enum { THRESHOLDS_MAX = 32 };

struct threshold {
    struct field field;
    enum direction direction; /* DIRECTIONS: each that was measured */
    double low, high;         /* inclusive, and infinite where the range is open */
    bool alerts_inside;
};

struct thresholds {
    struct threshold list[THRESHOLDS_MAX];
    size_t count;
};

/* METRIC is a numeric field of `probe`, with or without its direction. RANGE is [@][START:][END],
 * whose numbers may have the units that options take. NULL is no thresholds. */
bool thresholds_parse(struct thresholds *thresholds, const char *probe, const char *text,
                      struct failure *failure);

bool threshold_applies(const struct threshold *threshold, const struct field *field,
                       enum direction direction);
bool threshold_alerts(const struct threshold *threshold, double value);
