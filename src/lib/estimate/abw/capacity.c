/* The narrow link spaces back-to-back packets by its own packet time, and other traffic then moves
 * them apart or together. Two things survive that. Some gaps pass untouched and form a sharp mode;
 * and the least delay ever seen at each position in a burst grows by one packet time a position.
 * The second is coarse but has no false values, so it says which mode to believe. */
#include "estimate/abw/capacity.h"

#include "base/macros.h"
#include "estimate/quantile.h"

enum { MOST_GAPS = 1024, FLOOR_POSITIONS = 5 };

static const double STAMP_NOISE = 1.5e-6;
static const double LEAST_MODE_SHARE = 0.15;
static const double DOMINANT_MODE_SHARE = 0.4;
/* Gaps that grew by less than this on their way may be the sender's own. */
static const double LEAST_SPREADING = 1.15;

struct series {
    double values[MOST_GAPS];
    size_t count;
};

struct bursts {
    struct series gaps, send_gaps;
    struct series mean_gaps;        /* one a train */
    double floors[FLOOR_POSITIONS]; /* least time from a train's first send to each arrival */
};

static void series_add(struct series *series, double value)
{
    if (series->count < MOST_GAPS && value > 0)
        series->values[series->count++] = value;
}

static double series_quantile(struct series *series, double share)
{
    return quantile(series->values, series->count, share);
}

static void add_burst(struct bursts *bursts, const struct trace *trace)
{
    series_add(&bursts->mean_gaps, mean_arrival_gap(trace, 0, trace->count - 1));
    for (size_t i = 0; i < trace->count; i++) {
        const struct point *point = &trace->points[i];
        if (point->position == i && i < FLOOR_POSITIONS)
            bursts->floors[i] = fmin(bursts->floors[i], point->arrived - trace->points[0].sent);
        if (i > 0 && point->position == point[-1].position + 1) {
            series_add(&bursts->gaps, arrival_gap(trace, i));
            series_add(&bursts->send_gaps, point->sent - point[-1].sent);
        }
    }
}

/* The packet time that the floors allow at most; infinite if they say nothing. */
static double floor_gap(const struct bursts *bursts, size_t first_position)
{
    double gap = INFINITY;
    for (size_t i = first_position; i < FLOOR_POSITIONS; i++) {
        double slope = (bursts->floors[i] - bursts->floors[0]) / (double)i;
        if (slope > 0)
            gap = fmin(gap, slope);
    }
    return gap;
}

/* The middle of the fullest narrow cluster of gaps that can be the packet time, or NAN. */
static double modal_gap(struct bursts *bursts, double mean_gap)
{
    struct series *gaps = &bursts->gaps;
    double least = fmin(floor_gap(bursts, 1), mean_gap);
    /* A receiver that is slow to wake flattens the floors, and the first of them most. */
    double most = fmin(floor_gap(bursts, FLOOR_POSITIONS - 2), mean_gap);
    sort_ascending(gaps->values, gaps->count);
    double best = NAN;
    double best_count = fmax(2.5, LEAST_MODE_SHARE * (double)gaps->count);
    for (size_t from = 0, to = 0; from < gaps->count; from++) {
        double noise = fmin(STAMP_NOISE, gaps->values[from] / 4);
        while (to < gaps->count && gaps->values[to] <= 1.02 * gaps->values[from] + noise)
            to++;
        double count = (double)(to - from);
        double gap = quantile_of_sorted(gaps->values + from, to - from, 0.5);
        bool dominant = count >= DOMINANT_MODE_SHARE * (double)gaps->count;
        bool too_long = gap > 1.1 * (dominant ? mean_gap : most) + noise;
        bool too_short = gap < 0.85 * least - noise / 2;
        if (count > best_count && !too_long && !too_short) {
            best = gap;
            best_count = count;
        }
    }
    return best;
}

static struct capacity from_gaps(struct bursts *bursts, double bits)
{
    double mean_gap = series_quantile(&bursts->mean_gaps, 0.5);
    double gap = modal_gap(bursts, mean_gap);
    if (isfinite(gap)) {
        double bps = bits / gap;
        double doubt = 0.005 + fmin(0.1, STAMP_NOISE / 8 / gap);
        return (struct capacity){
            .bps = bps, .low_bps = bps * (1 - doubt), .high_bps = bps * (1 + doubt), .sharp = true};
    }
    double by_floors = fmax(floor_gap(bursts, 1), 0.9 * floor_gap(bursts, 2));
    double bps = isnan(mean_gap) ? NAN : bits / fmin(by_floors, mean_gap);
    return (struct capacity){.bps = bps, .low_bps = 0.93 * bps, .high_bps = 1.15 * bps};
}

/* No batch can fill faster than the capacity, and the fullest come close to it: how close depends
 * on how much other traffic there is, which shows in how much the batches differ. */
static struct capacity from_batches(const struct train_samples *samples,
                                    const struct batching *batching)
{
    struct series rates = {.count = 0};
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.train->gap != 0)
            continue;
        double arrived_share =
            (double)trace.count / (double)(trace.points[trace.count - 1].position + 1);
        batching_thin(batching, &trace);
        for (size_t i = 1; i < trace.count; i++) {
            double packets = (double)(trace.points[i].position - trace.points[i - 1].position);
            if (arrival_gap(&trace, i) > 0.85 * batching->period)
                series_add(&rates, arrived_share * packets * train_bits(trace.train) /
                                       arrival_gap(&trace, i));
        }
    }
    double top = series_quantile(&rates, 0.9);
    double shortfall = top - series_quantile(&rates, 0.4);
    return (struct capacity){.bps = top + 0.5 * shortfall,
                             .low_bps = 0.98 * top - 0.2 * shortfall,
                             .high_bps = 1.02 * top + 2 * shortfall};
}

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct batching *batching)
{
    struct bursts bursts = {.gaps.count = 0};
    for (size_t i = 0; i < FLOOR_POSITIONS; i++)
        bursts.floors[i] = INFINITY;
    struct trace_walk walk = trace_walk(samples);
    for (struct trace trace; trace_next(&walk, &trace);)
        if (trace.train->gap == 0)
            add_burst(&bursts, &trace);

    double bits = 8 * (double)walk.size;
    struct capacity capacity =
        batching->found ? from_batches(samples, batching) : from_gaps(&bursts, bits);
    capacity.send_bps = bits / series_quantile(&bursts.send_gaps, 0.5);
    capacity.host_limited = capacity.bps * LEAST_SPREADING > capacity.send_bps;
    if (capacity.host_limited) {
        capacity.bps = fmin(capacity.bps, capacity.send_bps);
        capacity.low_bps = fmin(capacity.low_bps, 0.99 * capacity.bps);
        capacity.high_bps = fmin(capacity.high_bps, 1.01 * capacity.bps);
    }
    return capacity;
}
