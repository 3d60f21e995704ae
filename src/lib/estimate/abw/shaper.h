/* Token buckets. A train of one constant rate that outlasts the bucket arrives in two straight
 * pieces: first as it was sent, then at the sustained rate. */
#pragma once

#include "estimate/abw/trace.h"

enum shaper_verdict {
    SHAPER_NONE,
    SHAPER_SUSPECTED, /* one train slowed down, which a burst of other traffic can also cause */
    SHAPER_FOUND,
};

struct shaper {
    enum shaper_verdict verdict;
    double sustained_bps;
    double bucket_bytes; /* at least */
    double train_bps;    /* of the train that first slowed down */
    /* Once found: what is left of the sustained rate, give or take `doubt_bps`. */
    double available_bps, doubt_bps;
};

/* From the trains that start at index `first`. */
struct shaper shaper_detect(const struct train_samples *samples, size_t first, double capacity_bps);
