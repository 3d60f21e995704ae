#include "model/hop.h"

/* How far back cross traffic still shapes the queue. Older arrivals need not be simulated. */
static double memory(const struct hop_spec *spec)
{
    const double packets = 200;
    double bytes = packets * 1500 + 4 * (double)spec->bucket;
    double bursts = spec->cross.kind == CROSS_BURSTY ? 20 * nanos_to_seconds(spec->cross.on) : 0;
    return 4 * nanos_to_seconds(spec->queue) + 8 * bytes / spec->rate_bps + bursts;
}

void hop_init(struct hop *hop, const struct hop_spec *spec, uint64_t seed, double now)
{
    *hop = (struct hop){.spec = *spec, .drained_at = -INFINITY, .last_departure = -INFINITY};
    cross_traffic_init(&hop->cross, spec, seed, now - memory(spec));
}

static double enqueue(struct hop *hop, double arrival, size_t length)
{
    const struct hop_spec *spec = &hop->spec;
    double bits = 8 * (double)length;
    double start = fmax(arrival, hop->drained_at);
    double drained_at = start + bits / spec->rate_bps;
    double departure = drained_at;
    if (spec->bucket) {
        start = drained_at - 8 * (double)spec->bucket / spec->rate_bps;
        departure = fmax(fmax(start, arrival), hop->last_departure) + bits / spec->peak_bps;
    }
    if (start - arrival > nanos_to_seconds(spec->queue))
        return NAN;
    hop->drained_at = drained_at;
    hop->last_departure = departure;
    return departure;
}

void hop_advance(struct hop *hop, double now)
{
    struct cross_traffic *cross = &hop->cross;
    double horizon = now - memory(&hop->spec);
    if (cross->time < horizon && hop->drained_at < horizon)
        cross_traffic_next(cross, horizon);
    while (cross->time <= now) {
        enqueue(hop, cross->time, cross->length);
        cross_traffic_next(cross, cross->time);
    }
}

double hop_forward(struct hop *hop, double arrival, size_t length)
{
    hop_advance(hop, arrival);
    return enqueue(hop, arrival, length);
}
