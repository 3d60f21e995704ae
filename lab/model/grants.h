/* A link that serves its queue only at grants: steady ones, seeded ones whose size varies, or the
 * lines of a recording. A packet may span grants, and what a grant finds no use for is lost.
 * Times are in seconds. */
#pragma once

#include "base/random.h"
#include "model/path_spec.h"

/* One grant, and all that decides the later ones: a copy replays them. */
struct grant {
    double time;
    double bytes_before, bytes_through; /* granted since the start, without and with this one */
    int64_t index;
    double phase; /* the time from which `index` counts */
    double level; /* of the rate's logarithm, in standard deviations */
    double stall_start, stall_end;
    struct random random;
};

struct grant_queue {
    struct grant first;
    struct grant current; /* the next one after the latest arrival */
    struct grant last;    /* the one that takes the end of the queue */
    double booked;        /* where the queue ends, in bytes granted since the start */
};

void grants_init(struct grant_queue *queue, const struct hop_spec *spec, uint64_t seed,
                 double start);

/* Returns the time of the grant that takes the packet's last byte, or NAN if the queue was full.
 * The queue's limit is in bytes, its time at the mean rate, so that a stall alone drops nothing. */
double grants_enqueue(struct grant_queue *queue, const struct hop_spec *spec, double arrival,
                      size_t length);

/* The bytes granted from `from` until just before `to`, whether used or not. */
double grants_bytes_between(const struct grant_queue *queue, const struct hop_spec *spec,
                            double from, double to);

/* The long-run mean, stalls included. */
double grants_mean_bps(const struct hop_spec *spec);
