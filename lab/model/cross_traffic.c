#include "model/cross_traffic.h"

#include "base/macros.h"

/* The Internet's three common sizes: acknowledgements, the old default MTU, and full packets. */
enum { SMALL = 40, MEDIUM = 576, FULL = PATH_FULL_PACKET };
static const double SMALL_SHARE = 0.4;
static const double MEDIUM_SHARE = 0.2;

/* Below 2, the variance is infinite. The cap keeps one period from swallowing a whole run. */
static const double PARETO_SHAPE = 1.5;
static const double LONGEST_PERIOD_IN_MEANS = 100;

static double mean_length(bool mixed)
{
    if (!mixed)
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

static void next_packet(struct cross_traffic *cross, double time)
{
    if (cross->spec.kind == CROSS_CONSTANT) {
        cross->time = time + cross->mean_gap;
        return;
    }
    if (cross->mixed_lengths)
        cross->length = mixed_length(&cross->random);
    for (;;) {
        double gap = random_exponential(&cross->random, cross->mean_gap);
        cross->time = fmax(time, cross->burst_start) + gap;
        if (cross->time < cross->burst_end)
            return;
        next_burst(cross);
    }
}

static void find_block_packet(struct cross_traffic *cross)
{
    struct cross_blocks *blocks = &cross->blocks;
    cross->time = INFINITY;
    for (size_t i = 0; i < cross->spec.flows; i++) {
        size_t sent = blocks->programs[i].sent;
        double time = blocks->programs[i].start + (double)sent * blocks->byte_time;
        if (time < cross->time) {
            blocks->current = i;
            cross->time = time;
            cross->length = MIN(cross->spec.block - sent, FULL);
        }
    }
}

static void next_block_packet(struct cross_traffic *cross)
{
    struct cross_blocks *blocks = &cross->blocks;
    blocks->programs[blocks->current].sent += cross->length;
    if (blocks->programs[blocks->current].sent == cross->spec.block) {
        blocks->programs[blocks->current].sent = 0;
        blocks->programs[blocks->current].start += blocks->period;
    }
    find_block_packet(cross);
}

void cross_traffic_next(struct cross_traffic *cross, double departure)
{
    if (cross->spec.kind == CROSS_WINDOW) {
        cross_window_acknowledge(&cross->window, departure);
        cross->time = cross->window.due[cross->window.next];
    } else if (cross->spec.kind == CROSS_BLOCKS) {
        next_block_packet(cross);
    } else {
        next_packet(cross, cross->time);
    }
}

double cross_traffic_skip(struct cross_traffic *cross, double until)
{
    if (cross->spec.kind == CROSS_BLOCKS) {
        double period = cross->blocks.period;
        double skipped = ceil((until - cross->time) / period) * period;
        for (size_t i = 0; i < cross->spec.flows; i++)
            cross->blocks.programs[i].start += skipped;
        cross->time += skipped;
        return cross->time;
    }
    double end = fmin(until, cross->burst_end);
    next_packet(cross, end);
    return end;
}

double cross_block_period(const struct hop_spec *hop)
{
    double bits = 8 * (double)(hop->cross.flows * hop->cross.block);
    return bits / (hop->cross.load * hop_capacity_bps(hop));
}

static void start_blocks(struct cross_traffic *cross, const struct hop_spec *hop, double start)
{
    struct cross_blocks *blocks = &cross->blocks;
    *blocks =
        (struct cross_blocks){.period = cross_block_period(hop), .byte_time = 8 / hop->peak_bps};
    for (size_t i = 0; i < cross->spec.flows; i++)
        blocks->programs[i].start = start + random_uniform(&cross->random) * blocks->period;
    find_block_packet(cross);
}

void cross_traffic_init(struct cross_traffic *cross, const struct hop_spec *hop, uint64_t seed,
                        double start)
{
    bool bursty = hop->cross.kind == CROSS_BURSTY;
    *cross = (struct cross_traffic){
        .spec = hop->cross,
        .sending_load = hop->cross.load / (bursty ? hop->cross.duty : 1),
        /* On Wi-Fi, small packets would take more of the air than their share of the bytes. */
        .mixed_lengths = hop->cross.kind != CROSS_CONSTANT && hop->link != LINK_WIFI,
        .random = {seed},
        .burst_start = start,
        .burst_end = bursty ? start : INFINITY,
        .time = INFINITY,
        .length = FULL,
    };
    if (hop_load(hop) == 0)
        return;
    if (hop->cross.kind == CROSS_WINDOW) {
        cross_window_init(&cross->window, hop, &cross->random, start);
        cross->time = cross->window.due[0];
        cross->length = cross->window.clump_length;
    } else if (hop->cross.kind == CROSS_BLOCKS) {
        start_blocks(cross, hop, start);
    } else {
        double sending_bps = hop_capacity_bps(hop) * cross->sending_load;
        cross->mean_gap = 8 * mean_length(cross->mixed_lengths) / sending_bps;
        next_packet(cross, start - random_uniform(&cross->random) * cross->mean_gap);
    }
}
