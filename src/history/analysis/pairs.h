/* Two series side by side. */
#pragma once

#include "archive/samples.h"

struct sample_pair {
    nanos time; /* of x */
    double x, y;
};

/* What cannot be known is NAN. */
struct pairing {
    struct sample_pair *items;
    size_t count;
    double correlation, rank_correlation; /* Pearson's and Spearman's */
    double ratio, ratio_low, ratio_high;  /* the median of y / x, and its quartiles */
};

/* Pairs the samples that are each other's nearest and at most `within` apart, so none counts
 * twice. Lower bounds are left out. Both series are in order of time. False if memory ran out.
 * free() the items. */
bool pairing_find(const struct samples *x, const struct samples *y, nanos within,
                  struct pairing *pairing);
