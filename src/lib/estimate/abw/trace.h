/* One train as the estimators read it: the packets that arrived in order, with times in seconds
 * from the first send and the first arrival of the whole measurement. */
#pragma once

#include "estimate/abw/train.h"

/* Between the rates of the two clocks: a little more than NTP ever applies. */
#define LARGEST_SKEW 600e-6

struct point {
    double sent, arrived;
    size_t position; /* in the train, from 0 */
};

struct trace {
    const struct train *train;
    struct point points[TRAIN_MAX_PACKETS];
    size_t count;
    size_t lost;
};

/* Visits each train of the packet size in use that has two points or more:
 *
 *     for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);)
 */
struct trace_walk {
    const struct train_samples *samples;
    struct packet_times origin;
    size_t size;
    size_t next; /* may be set, to skip the earlier trains */
};

struct trace_walk trace_walk(const struct train_samples *samples);
bool trace_next(struct trace_walk *walk, struct trace *trace);

/* The one-way delay, plus a constant that is not known. */
static inline double point_delay(const struct point *point)
{
    return point->arrived - point->sent;
}

/* From point `i - 1` to point `i`. */
static inline double arrival_gap(const struct trace *trace, size_t i)
{
    return trace->points[i].arrived - trace->points[i - 1].arrived;
}

/* False if a pause came between the first two packets, which leaves the first one's time in doubt.
 */
static inline bool trace_starts_evenly(const struct trace *trace, double packet_time)
{
    return point_delay(&trace->points[1]) - point_delay(&trace->points[0]) < 5 * packet_time;
}

/* Per packet that arrived, between two points. */
static inline double mean_arrival_gap(const struct trace *trace, size_t from, size_t to)
{
    return (trace->points[to].arrived - trace->points[from].arrived) / (double)(to - from);
}

/* Per packet that was sent, between two points. */
static inline double mean_send_gap(const struct trace *trace, size_t from, size_t to)
{
    const struct point *first = &trace->points[from];
    const struct point *last = &trace->points[to];
    return (last->sent - first->sent) / (double)(last->position - first->position);
}
