#include "model/cross_traffic.h"

/* The Internet's three common sizes: acknowledgements, the old default MTU, and full packets. */
enum { SMALL = 40, MEDIUM = 576, FULL = 1500 };
static const double SMALL_SHARE = 0.4;
static const double MEDIUM_SHARE = 0.2;

/* Below 2, the variance is infinite. The cap keeps one period from swallowing a whole run. */
static const double PARETO_SHAPE = 1.5;
static const double LONGEST_PERIOD_IN_MEANS = 100;

static double mean_length(enum cross_kind kind)
{
    if (kind == CROSS_CONSTANT)
        return FULL;
    return SMALL * SMALL_SHARE + MEDIUM * MEDIUM_SHARE + FULL * (1 - SMALL_SHARE - MEDIUM_SHARE);
}

static size_t mixed_length(struct random *random)
{
    double draw = random_uniform(random);
    if (draw < SMALL_SHARE)
        return SMALL;
    return draw < SMALL_SHARE + MEDIUM_SHARE ? MEDIUM : FULL;
}

/* The cap shortens bursts and pauses by the same factor, so the duty stays exact. */
static double heavy_tailed(struct random *random, double mean)
{
    double shortest = (PARETO_SHAPE - 1) / PARETO_SHAPE;
    double draw = shortest * pow(1 - random_uniform(random), -1 / PARETO_SHAPE);
    return mean * fmin(draw, LONGEST_PERIOD_IN_MEANS);
}

static void next_burst(struct cross_traffic *cross)
{
    double on = nanos_to_seconds(cross->spec.on);
    double off = on * (1 - cross->spec.duty) / cross->spec.duty;
    cross->burst_start = cross->burst_end + heavy_tailed(&cross->random, off);
    cross->burst_end = cross->burst_start + heavy_tailed(&cross->random, on);
}

void cross_traffic_next(struct cross_traffic *cross, double time)
{
    if (cross->spec.kind == CROSS_CONSTANT) {
        cross->time = time + cross->mean_gap;
        return;
    }
    cross->length = mixed_length(&cross->random);
    for (;;) {
        double gap = random_exponential(&cross->random, cross->mean_gap);
        cross->time = fmax(time, cross->burst_start) + gap;
        if (cross->time < cross->burst_end)
            return;
        next_burst(cross);
    }
}

void cross_traffic_init(struct cross_traffic *cross, const struct hop_spec *hop, uint64_t seed,
                        double start)
{
    bool bursty = hop->cross.kind == CROSS_BURSTY;
    *cross = (struct cross_traffic){
        .spec = hop->cross,
        .random = {seed},
        .burst_start = start,
        .burst_end = bursty ? start : INFINITY,
        .time = INFINITY,
        .length = FULL,
    };
    if (hop->cross.load == 0)
        return;
    double sending_bps = hop->rate_bps * hop->cross.load / (bursty ? hop->cross.duty : 1);
    cross->mean_gap = 8 * mean_length(hop->cross.kind) / sending_bps;
    cross_traffic_next(cross, start - random_uniform(&cross->random) * cross->mean_gap);
}
