/* The narrow link spaces back-to-back packets by its own packet time, and cross traffic then moves
 * them apart or together. Two things survive that. Some gaps pass untouched and form a sharp mode
 * (pathrate); and the minimum delay at each position in a train grows by one packet time a position
 * (CapProbe). The second is coarse but has no false values, so it says which mode to believe. */
#include "probes/abw/estimate/capacity.h"

#include "base/macros.h"
#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

enum { MOST_GAPS = 1024, PLENTY_OF_GAPS = 32, POSITIONS = 5, FEWEST_IN_A_MODE = 3 };

/* Of a gap: link-layer framing and timers vary it by this much. */
static const double MODE_WIDTH = 0.02;
/* Two links of equal speed, the second full, leave 1/e of the gaps untouched. */
static const double SHARP_SHARE = 1 / M_E;

/* Seconds that 802.11 needs at least between aggregates: a block ack, AIFS and a preamble. */
static const double ACCESS_DELAY = 100e-6;

struct series {
    double values[MOST_GAPS];
    size_t count;
};

struct gaps {
    struct series first, later;       /* the first of each train, which a cold receiver shortens */
    double minimum_delays[POSITIONS]; /* from a train's first send to each arrival */
    struct series first_delays, durations; /* of each train's first few packets */
};

static void series_add(struct series *series, double value)
{
    if (series->count < MOST_GAPS && value > 0)
        series->values[series->count++] = value;
}

static double series_median(struct series *series)
{
    return quantile(series->values, series->count, 0.5);
}

static void add_train(struct gaps *gaps, const struct curve *curve, double mean_gap)
{
    /* A sender that paused inside the train, or a clock that stepped, leaves its start in doubt. */
    bool starts_evenly = fabs(delay_change(curve, 1)) < POSITIONS * mean_gap;
    if (curve->count >= POSITIONS && gaps->durations.count < MOST_GAPS) {
        gaps->first_delays.values[gaps->durations.count] = point_delay(curve->points);
        series_add(&gaps->durations, mean_arrival_gap(curve, 0, POSITIONS - 1) * (POSITIONS - 1));
    }
    for (size_t i = 0; i < curve->count; i++) {
        const struct point *point = &curve->points[i];
        /* A small bucket runs out within the gap behind its burst, which may then be any length. */
        bool after_burst =
            i > 1 && MOST_STRETCH * MOST_STRETCH * arrival_gap(curve, i - 1) < mean_gap;
        if (i > 0 && point->position == point[-1].position + 1 && !after_burst)
            series_add(i == 1 ? &gaps->first : &gaps->later, arrival_gap(curve, i));
        if (i < POSITIONS && point->position == i && starts_evenly)
            gaps->minimum_delays[i] =
                fmin(gaps->minimum_delays[i], point->arrived - curve->points[0].sent);
    }
}

/* The packet time that the minimum delays allow at most; infinite if they say nothing. */
static double minimum_delay_gap(const struct gaps *gaps)
{
    double gap = INFINITY;
    for (size_t i = 1; i < POSITIONS; i++) {
        double slope = (gaps->minimum_delays[i] - gaps->minimum_delays[0]) / (double)i;
        if (slope > 0)
            gap = fmin(gap, slope);
    }
    return gap;
}

struct mode {
    double gap, share;
};

/* The narrow cluster of gaps that is the packet time; its gap is NAN if there is none. A sharp one
 * is believed up to the mean gap, and any other only up to `most`. */
static struct mode find_mode(struct series *gaps, double least, double most, double mean_gap)
{
    sort_ascending(gaps->values, gaps->count);
    struct mode best = {
        NAN, fmax((FEWEST_IN_A_MODE - 0.5) / (double)gaps->count, fitted.least_mode_share)};
    for (size_t from = 0, to = 0; from < gaps->count; from++) {
        double width = MODE_WIDTH * gaps->values[from] + TIMESTAMP_NOISE;
        while (to < gaps->count && gaps->values[to] <= gaps->values[from] + width)
            to++;
        struct mode mode = {quantile_of_sorted(gaps->values + from, to - from, 0.5),
                            (double)(to - from) / (double)gaps->count};
        if (mode.gap < least - width ||
            mode.gap > (mode.share >= SHARP_SHARE ? mean_gap : most) + 2 * width)
            continue;
        /* However full, a cluster well beyond another has a packet of cross traffic in it. */
        if (mode.gap > best.gap * (1 + 2 * fitted.minimum_delay_error) + width)
            break;
        if (mode.share > best.share)
            best = mode;
    }
    return best;
}

static struct capacity from_gaps(struct gaps *gaps, double mean_gap, double bits)
{
    double error = fitted.minimum_delay_error;
    double first_gap = series_median(&gaps->first);
    double later_gap = series_median(&gaps->later);
    /* A receiver that is slow to wake shortens the first gap, and flattens the minimum delays. */
    bool wakes_slowly =
        first_gap < (1 - error) * quantile(gaps->later.values, gaps->later.count, 0.3);
    for (size_t i = 0; !wakes_slowly && gaps->later.count < PLENTY_OF_GAPS && i < gaps->first.count;
         i++)
        series_add(&gaps->later, gaps->first.values[i]);

    double shortest = mean_gap / MOST_STRETCH * (1 - error / 2);
    double by_delays = fmax(fmin(minimum_delay_gap(gaps), mean_gap), shortest);
    double most = wakes_slowly ? later_gap : by_delays;
    struct mode mode =
        find_mode(&gaps->later, fmax((1 - error) * by_delays, shortest), most, mean_gap);
    /* Evenly spaced cross traffic gets into every train, and so into the minimum delays. */
    double closer = find_mode(&gaps->later, shortest, most, mean_gap).gap;
    if (fabs(2 * closer - mode.gap) < MODE_WIDTH * mode.gap + TIMESTAMP_NOISE)
        return (struct capacity){bits / closer, bits / mode.gap, (1 + MODE_WIDTH) * bits / closer,
                                 .sharp = false};
    if (isnan(mode.gap)) {
        return (struct capacity){bits / most, bits / fmin(most / (1 - 2 * error), mean_gap),
                                 fmax((1 + error) / most, (1 + MODE_WIDTH) / closer) * bits,
                                 .sharp = false};
    }
    double bps = bits / mode.gap;
    double margin = (MODE_WIDTH + TIMESTAMP_NOISE / mode.gap) / 4;
    /* Where a second busy link moves most gaps, the commonest may be one of its making. */
    if (mode.share < 0.5 && mode.gap > (1 + error) * most + TIMESTAMP_NOISE)
        return (struct capacity){bps, bps * (1 - margin), bits / most, .sharp = false};
    return (struct capacity){bps, bps * (1 - margin), bps * (1 + margin), mode.share,
                             .sharp = mode.share >= SHARP_SHARE};
}

/* A radio sends a packet that finds it idle alone, and then waits for its next turn. So such trains
 * have a hole near their start, which cross traffic would as well have put anywhere else. */
static bool has_access_delay(const struct gaps *gaps, double packet_time, double mean_gap)
{
    double idle = 0;
    double holes = 0;
    double excess = 0;
    for (size_t i = 0; i < gaps->durations.count; i++) {
        if (gaps->first_delays.values[i] > gaps->minimum_delays[0] + ACCESS_DELAY / 5)
            continue;
        double more = gaps->durations.values[i] - (POSITIONS - 1) * packet_time;
        idle++;
        holes += more > ACCESS_DELAY;
        excess += more / (POSITIONS - 1);
    }
    return holes >= FEWEST_IN_A_MODE && 4 * holes >= 3 * idle &&
           excess / idle > MOST_STRETCH * (mean_gap - packet_time);
}

struct capacity capacity_estimate(const struct train_samples *samples,
                                  const struct dispersion *dispersion)
{
    double bits = 8 * (double)samples->packet_size;
    double train_bps = bits / dispersion->gap;
    if (dispersion->limit)
        return (struct capacity){train_bps, train_bps, train_bps, .sharp = false};
    struct capacity unresolved = {train_bps, train_bps, MOST_STRETCH * train_bps,
                                  .unresolved = true};
    if (dispersion->batched || dispersion->offloaded || isnan(train_bps))
        return unresolved;

    struct gaps gaps = {.first.count = 0};
    for (size_t i = 0; i < POSITIONS; i++)
        gaps.minimum_delays[i] = INFINITY;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_CAPACITY));
         curve_next(&walk, &curve);)
        add_train(&gaps, &curve, dispersion->gap);
    struct capacity capacity = from_gaps(&gaps, dispersion->gap * (1 + MODE_WIDTH), bits);
    capacity.access_delay =
        capacity.sharp && has_access_delay(&gaps, bits / capacity.bps, dispersion->gap);
    /* Late timestamps bunch packets, so that gaps read too high. Long trains are not fooled. */
    bool noisy = !capacity.sharp && dispersion->held_share > fitted.noisy_share;
    return noisy || isnan(capacity.bps) || bits / capacity.bps < dispersion->send_gap ? unresolved
                                                                                      : capacity;
}

double capacity_of_small_packets(const struct train_samples *samples)
{
    struct series rates = {.count = 0};
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_SMALL));
         curve_next(&walk, &curve);)
        for (size_t i = curve.count / 2; i < curve.count; i++)
            series_add(&rates, train_bits(curve.train) / arrival_gap(&curve, i));
    return series_median(&rates);
}
