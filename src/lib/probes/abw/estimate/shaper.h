/* Token buckets. A train of one constant rate that outlasts the bucket arrives in two straight
 * pieces: first as it was sent, then at the sustained rate (ShaperProbe, IMC 2011). */
#pragma once

#include "probes/abw/estimate/capacity.h"

struct knee {
    bool found;
    size_t tail_from;          /* the first point of the second piece */
    double head_gap, tail_gap; /* seconds a packet */
    double credit;             /* packets that came ahead of the tail's pace */
};

struct knee knee_find(const struct curve *curve);

enum shaper_verdict {
    SHAPER_NONE,
    SHAPER_SUSPECTED, /* one train slowed down, which a burst of cross traffic can also cause */
    SHAPER_FOUND,
};

struct shaper {
    enum shaper_verdict verdict;
    double sustained_bps; /* roughly: cross traffic lowers it */
    double bucket_bytes;  /* at least */
    double peak_bps;      /* at which the bucket passed */
};

struct shaper shaper_detect(const struct train_samples *samples);

/* A bucket of a few packets has no knee to speak of, and acts as a link of the sustained rate. But
 * it lets small packets get further ahead of that rate than large ones, while a host that is late
 * with the first packet shortens all trains alike. Returns its size in bytes, or NAN. */
double shaper_small_bucket(const struct train_samples *samples, const struct capacity *capacity);
