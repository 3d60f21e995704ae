/* A train as every estimator reads it: the curve of packets delivered against time. A packet, an
 * offloaded burst, an interrupt's batch, a Wi-Fi aggregate and a cellular grant are all steps of
 * that curve. Times are seconds from the first send and the first arrival of the measurement. */
#pragma once

#include "probes/abw/estimate/train.h"

/* Between the rates of two clocks: the 500 ppm that NTP may slew, and 50 ppm of each crystal. */
#define LARGEST_SKEW 600e-6

/* Cross traffic that fits a link at most doubles the gaps of a back-to-back train. So a link is at
 * most twice as fast as such a train arrives, and whatever comes faster had been held somewhere. */
#define MOST_STRETCH 2.0

/* Seconds. Network cards moderate their interrupts by a few hundred microseconds at most, while
 * radios and cable modems schedule in slots of half a millisecond or more. */
#define LONGEST_COALESCING 500e-6

/* Seconds: the scatter of a kernel timestamp on a warm host. */
#define TIMESTAMP_NOISE 1.5e-6

/* Of a rate. Links count their own framing, which is 1 to 3% of a full packet and more of a small
 * one, so no rate in IP bytes holds more exactly than this for other traffic. */
#define FRAMING_ERROR 0.01

struct point {
    double sent, arrived;
    double next_sent;   /* of the next packet that arrived; infinite after the last */
    uint32_t position;  /* in the train, from 0 */
    uint32_t delivered; /* packets that had arrived before it */
};

struct curve {
    const struct train *train;
    double minimum_delay; /* the least one-way delay up to now, allowing for clock skew */
    size_t lost;
    size_t count;
    struct point points[TRAIN_MAX_PACKETS]; /* in order; overtaken packets are left out */
};

#define KIND(kind) (1U << (kind))
#define FULL_SIZED_KINDS (KIND(TRAIN_CAPACITY) | KIND(TRAIN_PACED) | KIND(TRAIN_BUCKET))

/* Visits each train of these kinds that has two points or more. Of the full-sized kinds, only
 * trains of the largest size that arrived are evidence.
 *
 *     for (struct curve_walk walk = curve_walk(samples, kinds); curve_next(&walk, &curve);)
 */
struct curve_walk {
    const struct train_samples *samples;
    unsigned kinds;
    size_t next;
    double minimum_delay, minimum_at;
};

struct curve_walk curve_walk(const struct train_samples *samples, unsigned kinds);
bool curve_next(struct curve_walk *walk, struct curve *curve);

/* Keeps the last packet of each step. A timestamp can be late but never early, so a packet had been
 * held if those behind it followed faster than a link could bring them whose back-to-back trains
 * arrive `mean_gap` apart. */
void curve_keep_steps(struct curve *curve, double mean_gap);

/* Whether the link had more to send all the way from step `i - 1` to step `i`: the packet that it
 * then left behind was waiting already. Only such steps show its rate. The others show how the
 * train was sent, how an aggregate grew at its start, or a timer that ran out at its end. */
static inline bool step_is_backlogged(const struct curve *curve, size_t i)
{
    return curve->points[i].next_sent + curve->minimum_delay < curve->points[i - 1].arrived;
}

/* The one-way delay, plus a constant that is not known. */
static inline double point_delay(const struct point *point)
{
    return point->arrived - point->sent;
}

/* These two are from point `i - 1` to point `i`. */
static inline double arrival_gap(const struct curve *curve, size_t i)
{
    return curve->points[i].arrived - curve->points[i - 1].arrived;
}

static inline double delay_change(const struct curve *curve, size_t i)
{
    return point_delay(&curve->points[i]) - point_delay(&curve->points[i - 1]);
}

static inline double delivered_between(const struct curve *curve, size_t from, size_t to)
{
    return (double)(curve->points[to].delivered - curve->points[from].delivered);
}

/* Per packet that arrived, between two points. */
static inline double mean_arrival_gap(const struct curve *curve, size_t from, size_t to)
{
    return (curve->points[to].arrived - curve->points[from].arrived) /
           delivered_between(curve, from, to);
}

/* Per packet that was sent, between two points. */
static inline double mean_send_gap(const struct curve *curve, size_t from, size_t to)
{
    const struct point *first = &curve->points[from];
    const struct point *last = &curve->points[to];
    return (last->sent - first->sent) / (double)(last->position - first->position);
}
