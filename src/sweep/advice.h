/* What one variant's figures recommend. */
#pragma once

#include "sweep/results.h"

#define KNEE_SHARE 0.95
#define NO_POINT SIZE_MAX

struct knee {
    size_t best;  /* the point with the highest mean */
    size_t point; /* the fewest streams, then the smallest window, within KNEE_SHARE of it */
    size_t rival; /* a simpler point that got there in some repeat, or NO_POINT */
    double rtt_s, bdp_bytes;
    bool is_full; /* more window would not have helped; otherwise the best is a lower bound */
};

/* False if nothing was measured. */
bool find_knee(const struct results *results, size_t variant, struct knee *knee);

struct loss_limit {
    size_t point;    /* the highest offered rate that lost no more than the limit, or NO_POINT */
    size_t next;     /* the lowest rate above it that lost more, or NO_POINT */
    bool is_erratic; /* a lower rate with the same streams lost more, too */
};

/* False if nothing was measured. */
bool find_loss_limit(const struct results *results, size_t variant, double most_loss,
                     struct loss_limit *limit);
