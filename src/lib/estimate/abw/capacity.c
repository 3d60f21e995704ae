/* The narrow link spaces back-to-back packets by its own packet time, and other traffic then moves
 * them apart or together. Two things survive that. Some gaps pass untouched and form a sharp mode;
 * and the least delay ever seen at each position in a burst grows by one packet time a position.
 * The second is coarse but has no false values, so it says which mode to believe. */
#include "estimate/abw/capacity.h"

#include "base/macros.h"
#include "estimate/abw/batch_capacity.h"
#include "estimate/abw/dispersion.h"
#include "estimate/quantile.h"

enum { MOST_GAPS = 1024, PLENTY_OF_GAPS = 32, FLOOR_POSITIONS = 5 };

static const double STAMP_NOISE = 1.5e-6;
static const double LEAST_MODE_SHARE = 0.15;
static const double DOMINANT_MODE_SHARE = 0.33;
/* Gaps that grew by less than this on their way may be the sender's own. */
static const double LEAST_SPREADING = 1.15;
/* Other traffic that fits the link cannot much more than double the gaps. */
static const double MOST_STRETCH = 2.3;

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

/* One floor can be a late stamp. Two that give the same packet time seldom are. */
static struct capacity from_floors(const struct bursts *bursts, double gap, double bits)
{
    size_t agreeing = 0;
    for (size_t i = 1; i < FLOOR_POSITIONS; i++)
        agreeing += fabs((bursts->floors[i] - bursts->floors[0]) / (double)i / gap - 1) < 0.04;
    double bps = bits / gap;
    if (agreeing >= 2)
        return (struct capacity){bps, 0.93 * bps, 1.07 * bps, .sharp = false};
    return (struct capacity){bps, 0.9 * bps, 1.15 * bps, .unconfirmed = true};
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
    double shortest = mean_gap / MOST_STRETCH;
    double most = wakes_slowly ? later_gap : fmax(by_floors, shortest);
    struct limits limits = {fmax(0.85 * by_floors, shortest), most, mean_gap};
    struct mode mode = find_mode(&bursts->gaps, limits);
    /* A shaper's timer needs a few packets to settle. */
    struct mode deep = find_mode(&bursts->deep_gaps, limits);
    if (mode.share < DOMINANT_MODE_SHARE && isfinite(deep.gap) &&
        deep.share > 1.2 * DOMINANT_MODE_SHARE)
        mode = deep;
    if (isnan(mode.gap))
        return from_floors(bursts, most, bits);
    double bps = bits / mode.gap;
    double doubt = 0.005 + fmin(0.1, STAMP_NOISE / 8 / mode.gap);
    /* Where a second busy link moves most gaps, the commonest may be one of its making. */
    if (!wakes_slowly && mode.share < 0.5 && mode.gap > 1.15 * most + 2 * STAMP_NOISE)
        return (struct capacity){bps, bps * (1 - doubt), 1.05 * bits / most, .sharp = false};
    return (struct capacity){bps, bps * (1 - doubt), bps * (1 + doubt),
                             .sharp = mode.share >= DOMINANT_MODE_SHARE};
}

/* Late stamps bunch packets, so that gaps read too high a capacity. Long trains are not fooled. */
static struct capacity check_by_trains(struct capacity capacity, const struct dispersion *trains,
                                       double bits, double send_bps)
{
    if (trains->trains == 0)
        return capacity;
    double train_bps = bits / trains->gap;
    double excess = capacity.bps / train_bps;
    bool too_high = trains->clumped && excess > (capacity.sharp ? MOST_STRETCH : 1.15);
    bool too_low = !capacity.sharp && excess < 0.85;
    /* No path keeps delivering packets faster than they were sent. */
    if (too_high || too_low || capacity.bps > 1.4 * send_bps)
        return capacity_from_noisy_trains(train_bps, trains->jitter);
    if (capacity.unconfirmed) {
        capacity.low_bps = fmin(capacity.low_bps, train_bps);
        capacity.train_bps = train_bps;
    }
    return capacity;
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
    double send_bps = bits / series_quantile(&bursts.send_gaps, 0.5);
    struct capacity capacity = {.bps = NAN};
    if (batching->found)
        capacity = batch_capacity(samples, batching);
    if (isnan(capacity.bps)) {
        struct dispersion trains = dispersion_measure(samples);
        capacity = check_by_trains(from_gaps(&bursts, bits), &trains, bits, send_bps);
    }
    capacity.send_bps = send_bps;
    capacity.host_limited = capacity.bps * LEAST_SPREADING > capacity.send_bps;
    if (capacity.host_limited) {
        capacity.bps = fmin(capacity.bps, capacity.send_bps);
        capacity.low_bps = fmin(capacity.low_bps, 0.99 * capacity.bps);
        capacity.high_bps = fmin(capacity.high_bps, 1.01 * capacity.bps);
    }
    return capacity;
}
