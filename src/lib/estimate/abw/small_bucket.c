#include "estimate/abw/small_bucket.h"

#include "estimate/quantile.h"

enum { BURST_PACKETS = 5, FEWEST_BURSTS = 5 };

/* Less than this can be a receiver that was slow to wake for the first packet. */
static const double LEAST_HEAD_START = 40e-6;

/* The gap deep inside the back-to-back trains; NAN if many there are shorter, as on a shared link.
 */
static double steady_gap(const struct train_samples *samples)
{
    double gaps[TRAIN_MAX_PACKETS];
    size_t count = 0;
    double sum = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        for (size_t i = 3; trace.train->gap == 0 && i < trace.count && count < TRAIN_MAX_PACKETS;
             i++) {
            gaps[count++] = arrival_gap(&trace, i);
            sum += arrival_gap(&trace, i);
        }
    }
    double median = quantile(gaps, count, 0.5);
    return sum >= 0.97 * median * (double)count ? median : NAN;
}

/* How late a host is with the first packet after a rest. That shortens a burst just as a bucket
 * does, but only the host does it to a paced train too. */
static double cold_start(const struct train_samples *samples)
{
    double lates[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);)
        if (trace.train->gap > 0)
            lates[count++] = point_delay(&trace.points[0]) - point_delay(&trace.points[1]);
    /* Other traffic hides it in some. */
    return count > 0 ? fmax(0, quantile(lates, count, 0.75)) : 0;
}

/* The bytes by which nearly all trains of small packets came ahead of the sustained rate; NAN if
 * there are too few. */
static double small_packets_lead(const struct train_samples *samples, double bytes_per_second)
{
    double leads[SMALL_TRAINS];
    size_t count = 0;
    struct trace_walk walk = trace_walk(samples);
    walk.size = SMALL_PACKET_BYTES;
    for (struct trace trace; count < SMALL_TRAINS && trace_next(&walk, &trace);) {
        if (trace.train->gap != 0 || trace.count != SMALL_TRAIN_PACKETS)
            continue;
        double passed = bytes_per_second * mean_arrival_gap(&trace, 0, trace.count - 1);
        leads[count++] = (SMALL_PACKET_BYTES - passed) * (SMALL_TRAIN_PACKETS - 1);
    }
    return count >= FEWEST_BURSTS ? quantile(leads, count, 0.34) : NAN;
}

/* A shaper's timer is often late and never early, so this goes by the quicker bursts. */
struct shaper small_bucket_detect(const struct train_samples *samples)
{
    double third[SAMPLES_MAX_TRAINS]; /* from each burst's first arrival to its third... */
    double fifth[SAMPLES_MAX_TRAINS]; /* ...and to its fifth */
    size_t count = 0;
    struct trace_walk walk = trace_walk(samples);
    for (struct trace trace; trace_next(&walk, &trace);) {
        if (trace.train->gap == 0 && trace.train->count == BURST_PACKETS &&
            trace.count == BURST_PACKETS) {
            third[count] = 2 * mean_arrival_gap(&trace, 0, 2);
            fifth[count++] = 4 * mean_arrival_gap(&trace, 0, 4);
        }
    }
    double gap = steady_gap(samples);
    double early = 2 * gap - quantile(third, count, 0.15);
    double still_early = 4 * gap - quantile(fifth, count, 0.15);
    double spread = quantile_of_sorted(third, count, 0.4) - quantile_of_sorted(third, count, 0.15);
    bool found = count >= FEWEST_BURSTS && early > fmax(LEAST_HEAD_START, 0.2 * gap) &&
                 early > 2 * cold_start(samples) && fabs(still_early - early) < 0.15 * gap &&
                 spread < 0.15 * early;
    double size = (double)walk.size;
    double bucket = (1 + early / gap) * size;
    if (!found && count >= FEWEST_BURSTS) {
        /* A late host shortens all trains by the same time. A bucket gives smaller packets a lead
         * that is larger by the difference in size. */
        double gain = small_packets_lead(samples, size / gap) - fmax(still_early, 0) / gap * size;
        found = size > 2 * SMALL_PACKET_BYTES && gain > (size - SMALL_PACKET_BYTES) / 2;
        bucket = size;
    }
    return (struct shaper){
        .verdict = found ? SHAPER_FOUND : SHAPER_NONE,
        .sustained_bps = 8 * size / gap,
        .bucket_bytes = bucket,
    };
}
