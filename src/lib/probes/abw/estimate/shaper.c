#include "probes/abw/estimate/shaper.h"

#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

enum { SHORTEST_TAIL = 8, FEWEST_SMALL_TRAINS = 3, FIRST_PACKETS = 4 };

/* Packets. A smaller bucket is left to shaper_small_bucket. */
static const double LEAST_CREDIT = 2;

/* The point that arrived furthest ahead of an even pace between two others, and the largest
 * distance from that pace either way, in seconds. */
static size_t furthest_ahead(const struct curve *curve, size_t from, size_t to, double *distance)
{
    double gap = mean_arrival_gap(curve, from, to);
    size_t furthest = from;
    double most_ahead = 0;
    *distance = 0;
    for (size_t i = from; i <= to; i++) {
        double ahead = curve->points[from].arrived + gap * delivered_between(curve, from, i) -
                       curve->points[i].arrived;
        *distance = fmax(*distance, fabs(ahead));
        if (ahead > most_ahead) {
            most_ahead = ahead;
            furthest = i;
        }
    }
    return furthest;
}

/* A burst of cross traffic slows a train too, but leaves many of its packets as close together as
 * they came in the head, which an empty bucket never does. And a tail of a few grants is straight
 * by chance. */
static bool has_bucket_gaps(const struct curve *curve, const struct knee *knee)
{
    double gaps[TRAIN_MAX_PACKETS];
    size_t count = 0;
    for (size_t i = knee->tail_from + 1; i < curve->count; i++)
        if (arrival_gap(curve, i) >
            fmax(knee->head_gap, knee->tail_gap / (2 * MOST_STRETCH)) / MOST_STRETCH)
            gaps[count++] = arrival_gap(curve, i);
    /* No load that fits a link could cause a far slower tail. */
    return count >= (curve->train->burst > 1 ? ENOUGH_STEPS : SHORTEST_TAIL) &&
           (knee->tail_gap > 2 * MOST_STRETCH * knee->head_gap ||
            quantile(gaps, count, 0.1) > sqrt(knee->head_gap * knee->tail_gap));
}

struct knee knee_find(const struct curve *curve)
{
    size_t last = curve->count - 1;
    double unevenness = 0;
    size_t at = furthest_ahead(curve, 0, last, &unevenness);
    if (at == 0 || last - at <= SHORTEST_TAIL)
        return (struct knee){.found = false};
    const struct point *point = &curve->points[at];
    /* Timed from when the first packet could have come, a head that was only held up is no faster.
     */
    double head = point->arrived - curve->points[0].sent - curve->minimum_delay;
    struct knee knee = {
        .tail_from = at + 1,
        .head_gap = fmax(head / point->delivered, mean_send_gap(curve, 0, last)),
        .tail_gap = mean_arrival_gap(curve, at + 1, last),
    };
    knee.credit = point->delivered - head / knee.tail_gap;
    furthest_ahead(curve, at + 1, last, &unevenness);
    /* A queue in software lets each offloaded burst go whole. */
    unevenness -= (double)(curve->train->burst - 1) * knee.tail_gap;
    double tail_time = curve->points[last].arrived - point->arrived;
    /* Without a growth of the delay it was the sender that slowed down. */
    double growth = point_delay(&curve->points[last]) - point_delay(point);
    knee.found =
        knee.tail_gap > fitted.least_slowdown * knee.head_gap &&
        knee.credit > LEAST_CREDIT * (double)curve->train->burst &&
        growth > LEAST_CREDIT * knee.tail_gap &&
        unevenness < fitted.knee_unevenness * fmin(knee.credit * knee.tail_gap, tail_time) &&
        has_bucket_gaps(curve, &knee);
    return knee;
}

/* A train may find the bucket empty already. It then comes evenly, and far slower than any load
 * could make it after the first train of all came so fast. */
static bool found_it_empty(const struct curve *curve, double first_gap, struct knee *knee)
{
    size_t last = curve->count - 1;
    double unevenness = 0;
    furthest_ahead(curve, 0, last, &unevenness);
    *knee = (struct knee){.head_gap = fmax(first_gap, mean_send_gap(curve, 0, last)),
                          .tail_gap = mean_arrival_gap(curve, 0, last)};
    return last > SHORTEST_TAIL && knee->tail_gap > 2 * MOST_STRETCH * knee->head_gap &&
           unevenness < LEAST_CREDIT * knee->tail_gap;
}

struct shaper shaper_detect(const struct train_samples *samples)
{
    struct shaper shaper = {.verdict = SHAPER_NONE};
    double first_gap = NAN;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        if (isnan(first_gap))
            first_gap = mean_arrival_gap(&curve, 0, curve.count - 1);
        struct knee knee = knee_find(&curve);
        double bits = train_bits(curve.train);
        if (shaper.verdict == SHAPER_SUSPECTED && curve.train->kind == TRAIN_BUCKET) {
            /* The same slowdown again. This train is back to back, so less cross traffic gets in.
             */
            bool had_knee = shaper.bucket_bytes > bits / 8;
            bool again = knee.found || (had_knee && found_it_empty(&curve, first_gap, &knee));
            double ratio = bits / knee.tail_gap / shaper.sustained_bps;
            again &= ratio * fitted.least_slowdown > 1 && ratio < MOST_STRETCH;
            shaper.verdict = again ? SHAPER_FOUND : SHAPER_NONE;
            shaper.sustained_bps = bits / knee.tail_gap;
        } else if (shaper.verdict == SHAPER_NONE && curve.train->kind != TRAIN_BUCKET &&
                   (knee.found || found_it_empty(&curve, first_gap, &knee))) {
            shaper = (struct shaper){SHAPER_SUSPECTED, bits / knee.tail_gap, 0, 0};
        } else if (!knee.found) {
            continue;
        }
        shaper.bucket_bytes = fmax(shaper.bucket_bytes, (knee.credit + 1) * bits / 8);
        shaper.peak_bps = fmax(shaper.peak_bps, bits / knee.head_gap);
    }
    return shaper;
}

/* The bytes by which the trains of one kind come ahead of the capacity, within their first
 * `packets` gaps. A host that is late with the first packet, or that hands packets over in batches,
 * seems to give a lead too. So it counts from the minimum delay, and must hold for all of the last
 * quarter. */
static double lead_bytes(const struct train_samples *samples, enum train_kind kind, size_t packets,
                         double bps, size_t *size)
{
    double leads[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(kind) | KIND(TRAIN_SPARSE));
         curve_next(&walk, &curve);) {
        size_t last = packets ? packets : curve.count - 1;
        if (curve.train->kind != kind || curve.lost > 0 || last >= curve.count)
            continue;
        *size = curve.train->size;
        double start = curve.points[0].sent + curve.minimum_delay;
        double lead = INFINITY;
        for (size_t i = last - last / 4; i <= last; i++)
            lead = fmin(lead, (double)*size * curve.points[i].delivered -
                                  bps / 8 * (curve.points[i].arrived - start));
        leads[count++] = lead;
    }
    return count >= FEWEST_SMALL_TRAINS ? quantile(leads, count, 0.5) : NAN;
}

double shaper_small_bucket(const struct train_samples *samples, const struct capacity *capacity)
{
    size_t large = 0;
    size_t small = 0;
    double large_lead = lead_bytes(samples, TRAIN_CAPACITY, FIRST_PACKETS, capacity->bps, &large);
    double small_lead = lead_bytes(samples, TRAIN_SMALL, 0, capacity->bps, &small);
    /* A bucket of b bytes gives packets of s bytes a lead of b - s. */
    bool found = capacity->sharp && large > 2 * small &&
                 small_lead - fmax(large_lead, 0) > (double)(large - small) / 2;
    return found ? fmax(small_lead + (double)small, (double)large) : NAN;
}
