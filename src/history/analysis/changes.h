/* Where a series changes its level or its spread, with hindsight. Any unit will do. */
#pragma once

#include "archive/samples.h"

struct change {
    size_t index;                       /* of the first sample after it */
    double before, after;               /* the medians of the stretches on either side */
    double spread_before, spread_after; /* their samples' median distance from those */
};

struct changes {
    struct change *items;
    size_t count;
};

/* What a change must gain in log-likelihood. A higher price finds fewer. */
#define CHANGE_PRICE 8.0

/* Samples without a value are passed over. False if memory ran out. free() the items. */
bool changes_find(const struct samples *samples, double price, struct changes *changes);
