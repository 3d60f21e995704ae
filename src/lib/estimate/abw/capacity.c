/* The narrow link spaces back-to-back packets by its own packet time, and other traffic then moves
 * them apart or together. Two things survive that. Some gaps pass untouched and form a sharp mode;
 * and the least delay ever seen at each position in a burst grows by one packet time a position.
 * The second is coarse but has no false values, so it says which mode to believe. */
#include "estimate/abw/capacity.h"

#include "base/macros.h"
#include "estimate/quantile.h"

enum { MOST_GAPS = 1024, PLENTY_OF_GAPS = 32, FLOOR_POSITIONS = 5 };

static const double STAMP_NOISE = 1.5e-6;
static const double LEAST_MODE_SHARE = 0.15;
static const double DOMINANT_MODE_SHARE = 0.33;
/* Gaps that grew by less than this on their way may be the sender's own. */
static const double LEAST_SPREADING = 1.15;

struct series {
    double values[MOST_GAPS];
    size_t count;
};

struct bursts {
    struct series first_gaps, gaps; /* the first of each train, and the others */
    struct series deep_gaps;        /* those past the length of a burst, again */
    struct series send_gaps;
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
    if (trace->count > 2)
        series_add(&bursts->mean_gaps, mean_arrival_gap(trace, 1, trace->count - 1));
    for (size_t i = 0; i < trace->count; i++) {
        const struct point *point = &trace->points[i];
        if (i > 0 && point->position == point[-1].position + 1) {
            series_add(i == 1 ? &bursts->first_gaps : &bursts->gaps, arrival_gap(trace, i));
            if (i >= FLOOR_POSITIONS)
                series_add(&bursts->deep_gaps, arrival_gap(trace, i));
            series_add(&bursts->send_gaps, point->sent - point[-1].sent);
        }
    }
}

static void find_floors(struct bursts *bursts, const struct train_samples *samples)
{
    double usual_gap = series_quantile(&bursts->gaps, 0.7);
    for (size_t i = 0; i < FLOOR_POSITIONS; i++)
        bursts->floors[i] = INFINITY;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.train->gap != 0 || !trace_starts_evenly(&trace, usual_gap))
            continue;
        for (size_t i = 0; i < MIN(trace.count, FLOOR_POSITIONS) && trace.points[i].position == i;
             i++)
            bursts->floors[i] =
                fmin(bursts->floors[i], trace.points[i].arrived - trace.points[0].sent);
    }
}

/* The packet time that the floors allow at most; infinite if they say nothing. */
static double floor_gap(const struct bursts *bursts)
{
    double gap = INFINITY;
    for (size_t i = 1; i < FLOOR_POSITIONS; i++) {
        double slope = (bursts->floors[i] - bursts->floors[0]) / (double)i;
        if (slope > 0)
            gap = fmin(gap, slope);
    }
    return gap;
}

/* Where the packet time can lie. */
struct limits {
    double least, most;
    double mean_gap; /* a dominant mode is believed up to here, whatever the floors say */
};

struct mode {
    double gap, share;
};

/* The narrow cluster of gaps that is the packet time; its gap is NAN if there is none. */
static struct mode find_mode(struct series *gaps, struct limits limits)
{
    sort_ascending(gaps->values, gaps->count);
    struct mode best = {NAN, fmax(2.5 / (double)gaps->count, LEAST_MODE_SHARE)};
    for (size_t from = 0, to = 0; from < gaps->count; from++) {
        double noise = fmin(STAMP_NOISE, gaps->values[from] / 4);
        while (to < gaps->count && gaps->values[to] <= 1.02 * gaps->values[from] + noise)
            to++;
        struct mode mode = {quantile_of_sorted(gaps->values + from, to - from, 0.5),
                            (double)(to - from) / (double)gaps->count};
        double most = mode.share >= DOMINANT_MODE_SHARE ? limits.mean_gap : limits.most;
        if (mode.gap < limits.least - noise / 2 || mode.gap > 1.06 * most + noise)
            continue;
        /* However full, a cluster well beyond another has a packet of other traffic in it. */
        if (mode.gap > 1.3 * best.gap + noise)
            break;
        if (mode.share > best.share)
            best = mode;
    }
    return best;
}

static struct capacity from_gaps(struct bursts *bursts, double bits)
{
    /* A receiver that is slow to wake stamps each burst's first packet late, which shortens the
     * first gap and flattens the floors. */
    double first_gap = series_quantile(&bursts->first_gaps, 0.5);
    double later_gap = series_quantile(&bursts->gaps, 0.5);
    bool wakes_slowly = first_gap < 0.85 * series_quantile(&bursts->gaps, 0.3);
    for (size_t i = 0;
         !wakes_slowly && bursts->gaps.count < PLENTY_OF_GAPS && i < bursts->first_gaps.count; i++)
        series_add(&bursts->gaps, bursts->first_gaps.values[i]);

    double mean_gap = fmin(series_quantile(&bursts->mean_gaps, 0.6), 2 * later_gap);
    mean_gap = isnan(mean_gap) ? first_gap : mean_gap;
    if (isnan(mean_gap))
        return (struct capacity){.bps = NAN};
    double by_floors = fmin(floor_gap(bursts), mean_gap);
    /* Other traffic that fits the link cannot much more than double the gaps. */
    double shortest = mean_gap / 2.3;
    double most = wakes_slowly ? later_gap : fmax(by_floors, shortest);
    struct limits limits = {fmax(0.85 * by_floors, shortest), most, mean_gap};
    struct mode mode = find_mode(&bursts->gaps, limits);
    /* A shaper's timer needs a few packets to settle. */
    struct mode deep = find_mode(&bursts->deep_gaps, limits);
    if (mode.share < DOMINANT_MODE_SHARE && isfinite(deep.gap) &&
        deep.share > 1.2 * DOMINANT_MODE_SHARE)
        mode = deep;
    if (isnan(mode.gap))
        return (struct capacity){bits / most, 0.9 * bits / most, 1.15 * bits / most,
                                 .sharp = false};
    double bps = bits / mode.gap;
    double doubt = 0.005 + fmin(0.1, STAMP_NOISE / 8 / mode.gap);
    return (struct capacity){bps, bps * (1 - doubt), bps * (1 + doubt),
                             .sharp = mode.share >= DOMINANT_MODE_SHARE};
}

/* The time that other traffic added to each packet's, as a share of that, given the variance of
 * one gap over its squared mean. It holds for random arrivals of full-sized packets. */
static double stretch(double relative_variance)
{
    double variance = fmin(relative_variance, 0.23);
    return variance > 0 ? (1 - 2 * variance - sqrt(1 - 4 * variance)) / (2 * variance) : 0;
}

static void read_batches(const struct train_samples *samples, const struct batching *batching,
                         struct series *gaps, struct series *sizes)
{
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.train->gap != 0)
            continue;
        double arrived_share =
            (double)trace.count / (double)(trace.points[trace.count - 1].position + 1);
        batching_thin(batching, &trace);
        for (size_t i = 1; i < trace.count; i++) {
            double period = arrival_gap(&trace, i);
            double packets =
                arrived_share * (double)(trace.points[i].position - trace.points[i - 1].position);
            if (period > 0.85 * batching->period && period < 2 * batching->period) {
                series_add(gaps, period / packets);
                series_add(sizes, packets);
            }
        }
    }
}

/* No batch can fill faster than the capacity, and the fullest of many short ones reach it. Long
 * ones all hold other traffic, but then how much they differ shows how much. */
static struct capacity from_batches(const struct train_samples *samples,
                                    const struct batching *batching, double bits)
{
    struct series gaps = {.count = 0};
    struct series sizes = {.count = 0};
    read_batches(samples, batching, &gaps, &sizes);
    if (gaps.count < 2)
        return (struct capacity){.bps = NAN};
    double packets = 0;
    double time = 0;
    for (size_t i = 0; i < gaps.count; i++) {
        packets += sizes.values[i];
        time += sizes.values[i] * gaps.values[i];
    }
    double mean_gap = time / packets;
    double variance = 0;
    for (size_t i = 0; i < gaps.count; i++)
        variance +=
            sizes.values[i] * pow(gaps.values[i] / mean_gap - 1, 2) / (double)(gaps.count - 1);
    variance *= bits / (8 * 1500);
    double doubt = 1 + 2 / sqrt((double)gaps.count);

    double mean = bits / mean_gap;
    double fullest = bits / series_quantile(&gaps, 0.1);
    double by_variance = mean * (1 + stretch(variance));
    /* Short batches vary less than that rule expects, and need no rule. */
    double trust = fmin(1, packets / (double)gaps.count * bits / (12 * 8 * 1500));
    double bps = fullest + trust * fmax(0, by_variance - fullest);
    return (struct capacity){
        .bps = bps,
        .low_bps = 0.98 * fullest,
        .high_bps = 1.02 * fmax(bps, bps + trust * (mean * (1 + stretch(variance * doubt)) - bps)),
    };
}

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct batching *batching)
{
    struct bursts bursts = {.gaps.count = 0};
    struct trace_walk walk = trace_walk(samples);
    for (struct trace trace; trace_next(&walk, &trace);)
        if (trace.train->gap == 0)
            add_burst(&bursts, &trace);
    find_floors(&bursts, samples);

    double bits = 8 * (double)walk.size;
    struct capacity capacity = {.bps = NAN};
    if (batching->found)
        capacity = from_batches(samples, batching, bits);
    if (isnan(capacity.bps))
        capacity = from_gaps(&bursts, bits);
    capacity.send_bps = bits / series_quantile(&bursts.send_gaps, 0.5);
    capacity.host_limited = capacity.bps * LEAST_SPREADING > capacity.send_bps;
    if (capacity.host_limited) {
        capacity.bps = fmin(capacity.bps, capacity.send_bps);
        capacity.low_bps = fmin(capacity.low_bps, 0.99 * capacity.bps);
        capacity.high_bps = fmin(capacity.high_bps, 1.01 * capacity.bps);
    }
    return capacity;
}
