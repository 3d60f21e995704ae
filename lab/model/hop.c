#include "model/hop.h"

/* In this many of their own lengths, queues, buckets and periodic senders reach a steady state. */
static const double SETTLING = 4;
static const double SETTLING_BURSTS = 20; /* more, because their lengths have a heavy tail */

/* A queue at load r forgets the chance in its arrivals within about 1 / (1 - sqrt(r))^2 packet
 * times, as M/M/1 does. These are that time at 86% load and at 98.6%. */
static const double FEWEST_PACKETS = 200, MOST_PACKETS = 20000;

/* How far back cross traffic still shapes the queue. */
static double history(const struct hop_spec *spec)
{
    const struct cross_spec *cross = &spec->cross;
    double bytes = FEWEST_PACKETS * PATH_FULL_PACKET + SETTLING * (double)spec->bucket;
    double time = SETTLING * nanos_to_seconds(spec->queue) + 8 * bytes / hop_capacity_bps(spec);
    if (cross->kind == CROSS_BURSTY)
        return time + SETTLING_BURSTS * nanos_to_seconds(cross->on);
    if (cross->kind == CROSS_WINDOW)
        return time + SETTLING * nanos_to_seconds(cross->rtt);
    if (cross->kind == CROSS_BLOCKS && cross->load > 0)
        return time + SETTLING * cross_block_period(spec);
    return time;
}

/* How much of that history needs single packets. */
static double memory(const struct hop_spec *spec)
{
    double time = 8 * MOST_PACKETS * PATH_FULL_PACKET / spec->rate_bps;
    if (spec->cross.kind == CROSS_BLOCKS && spec->cross.load > 0)
        time += SETTLING * cross_block_period(spec);
    return fmin(time, history(spec));
}

void hop_init(struct hop *hop, const struct hop_spec *spec, uint64_t seed, double now)
{
    *hop = (struct hop){.spec = *spec,
                        .memory = memory(spec),
                        .drained_at = -INFINITY,
                        .last_departure = -INFINITY};
    double start = now - history(spec);
    cross_traffic_init(&hop->cross, spec, seed, start);
    if (spec->link == LINK_WIFI)
        wifi_init(&hop->wifi, ~seed, start);
    else if (spec->link == LINK_GRANTS)
        grants_init(&hop->grants, spec, ~seed, start);
}

double hop_hand_on(struct hop *hop, double ready, size_t length)
{
    hop->last_departure =
        fmax(ready, hop->last_departure) + 8 * (double)length / hop->spec.peak_bps;
    return hop->last_departure;
}

static double enqueue_on_wire(struct hop *hop, double arrival, size_t length)
{
    const struct hop_spec *spec = &hop->spec;
    double start = fmax(arrival, hop->drained_at);
    double drained_at = start + 8 * (double)length / spec->rate_bps;
    if (spec->bucket)
        start = drained_at - 8 * (double)spec->bucket / spec->rate_bps;
    if (start - arrival > nanos_to_seconds(spec->queue))
        return NAN;
    hop->drained_at = drained_at;
    if (spec->bucket)
        return hop_hand_on(hop, fmax(start, arrival), length);
    hop->last_departure = drained_at;
    return drained_at;
}

static double enqueue(struct hop *hop, double arrival, size_t length)
{
    if (hop->spec.link == LINK_WIRE)
        return enqueue_on_wire(hop, arrival, length);
    if (hop->spec.link == LINK_WIFI)
        return wifi_enqueue(&hop->wifi, &hop->spec, arrival, length) ? INFINITY : NAN;
    double granted = grants_enqueue(&hop->grants, &hop->spec, arrival, length);
    return isnan(granted) ? NAN : hop_hand_on(hop, granted, length);
}

/* Treats a wire's cross traffic as a fluid, which fills or drains the queue at no cost a packet. */
static void pour(struct hop *hop, double until)
{
    const struct hop_spec *spec = &hop->spec;
    double full = nanos_to_seconds(spec->queue) + 8 * (double)spec->bucket / spec->rate_bps;
    while (hop->cross.time < until) {
        double from = hop->cross.time, to = cross_traffic_skip(&hop->cross, until);
        double backlog = fmax(hop->drained_at - from, 0);
        backlog += (hop->cross.sending_load - 1) * (to - from);
        hop->drained_at = to + fmin(fmax(backlog, 0), full);
    }
}

void hop_advance(struct hop *hop, double now)
{
    struct cross_traffic *cross = &hop->cross;
    /* Other links and self-clocked flows have no fluid form, but they have fewer arrivals. */
    if (cross->time < now - hop->memory && hop->spec.link == LINK_WIRE &&
        cross->spec.kind != CROSS_WINDOW)
        pour(hop, now - hop->memory);
    while (cross->time <= now)
        cross_traffic_next(cross, enqueue(hop, cross->time, cross->length));
    if (hop->spec.link == LINK_WIFI)
        wifi_advance(&hop->wifi, now);
}

double hop_forward(struct hop *hop, double arrival, size_t length)
{
    hop_advance(hop, arrival);
    return enqueue(hop, arrival, length);
}
