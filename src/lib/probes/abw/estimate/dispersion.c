#include "probes/abw/estimate/dispersion.h"

#include "base/macros.h"
#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

/* Seconds. A full socket buffer keeps a queue from growing, but holds more than this at 10 Gbit/s.
 */
static const double LONGEST_UNQUEUED = 100e-6;

struct steps {
    double count, time, packets;
};

/* What one train showed. */
struct passage {
    struct steps backlogged, inner, all; /* the first of these that is most of it gives its rate */
    double step, slot_share, send_gap;
    double gaps, held, trains;
    double unqueued; /* 1 if its last packet met no queue worth the name, else 0 */
};

static void add_step(struct steps *steps, const struct curve *curve, size_t i)
{
    steps->count++;
    steps->time += arrival_gap(curve, i);
    steps->packets += delivered_between(curve, i - 1, i);
}

static void add_steps(struct steps *sum, const struct steps *more)
{
    sum->count += more->count;
    sum->time += more->time;
    sum->packets += more->packets;
}

/* A full socket buffer holds the later sends back to the path's pace, which is no fault of the
 * sender, so this is the median of the quicker half. */
static double best_send_gap(const struct curve *curve)
{
    double gaps[TRAIN_MAX_PACKETS];
    size_t count = 0;
    for (size_t i = 1, from = 0; i < curve->count; i++) {
        if (curve->points[i].sent > curve->points[from].sent) {
            gaps[count++] = mean_send_gap(curve, from, i);
            from = i;
        }
    }
    return quantile(gaps, count, 0.25);
}

static struct passage read_passage(struct curve *curve, double mean_gap)
{
    struct passage passage = {.send_gap = best_send_gap(curve), .gaps = (double)curve->count - 1};
    double began = curve->points[0].sent;
    /* No path keeps delivering packets faster than they were sent. */
    curve_keep_steps(curve, fmax(mean_gap, passage.send_gap));
    passage.held = passage.gaps + 1 - (double)curve->count;
    const struct point *last = &curve->points[curve->count - 1];
    double queue = point_delay(last) - curve->minimum_delay;
    passage.unqueued = curve->count > 1 && queue < LONGEST_UNQUEUED &&
                       queue < (fitted.least_spreading - 1) * (last->sent - began);
    double times[TRAIN_MAX_PACKETS];
    size_t count = 0;
    for (size_t i = 1; i < curve->count; i++) {
        times[count++] = arrival_gap(curve, i);
        add_step(&passage.all, curve, i);
        /* A second busy link can close one gap, but seldom two in a row. */
        if (arrival_gap(curve, i) > LONGEST_COALESCING && delivered_between(curve, i - 1, i) > 2)
            passage.slot_share += arrival_gap(curve, i);
        if (i + 1 < curve->count)
            add_step(&passage.inner, curve, i);
        if (step_is_backlogged(curve, i))
            add_step(&passage.backlogged, curve, i);
    }
    sort_ascending(times, count);
    double shorter = 0;
    for (size_t i = 0; i < count; i++) {
        if (shorter <= passage.all.time / 2)
            passage.step = times[i];
        shorter += times[i];
    }
    passage.slot_share /= fmax(passage.all.time, LONGEST_COALESCING);
    return passage;
}

/* Of an even number, the lower of the two in the middle: a pause only ever adds time. */
static double lower_median(double *values, size_t count)
{
    sort_ascending(values, count);
    return count ? values[(count - 1) / 2] : NAN;
}

/* Whether small packets, which could have come more often, came at the pace of the large ones. */
static bool is_packet_rate_limited(const struct train_samples *samples,
                                   const struct dispersion *large)
{
    double gaps[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_SMALL));
         curve_next(&walk, &curve);) {
        if (!(best_send_gap(&curve) * fitted.least_spreading < large->gap))
            continue;
        curve_keep_steps(&curve, mean_arrival_gap(&curve, 0, curve.count - 1));
        gaps[count++] = curve.count > 2 ? mean_arrival_gap(&curve, 0, curve.count - 2) : 0;
    }
    return quantile(gaps, count, 0.25) * fitted.least_spreading > large->gap;
}

/* Returns whether the receiver's socket cut any train short. */
static bool find_longest(const struct train_samples *samples, struct dispersion *dispersion)
{
    bool cut = false;
    size_t longest_offloaded = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_CAPACITY));
         curve_next(&walk, &curve);) {
        dispersion->longest = MAX(dispersion->longest, curve.count);
        longest_offloaded = MAX(longest_offloaded, curve.train->burst > 1 ? curve.count : 0);
        cut |= curve.train->socket_dropped && curve.count < curve.train->count;
    }
    /* Otherwise no train would be both long and of the kind that is read. */
    dispersion->offloaded = 4 * longest_offloaded > dispersion->longest;
    return cut;
}

/* A sender's first trains are short and slow, so only those near the longest count. */
static bool next_long_train(struct curve_walk *walk, struct curve *curve,
                            const struct dispersion *dispersion)
{
    while (curve_next(walk, curve))
        if (4 * curve->count > dispersion->longest &&
            (curve->train->burst > 1) == dispersion->offloaded)
            return true;
    return false;
}

static double usual_mean_gap(const struct train_samples *samples,
                             const struct dispersion *dispersion)
{
    double gaps[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_CAPACITY));
         next_long_train(&walk, &curve, dispersion);)
        gaps[count++] = mean_arrival_gap(&curve, 0, curve.count - 1);
    return lower_median(gaps, count);
}

double dispersion_gap_with_waits(const struct train_samples *samples,
                                 const struct dispersion *dispersion)
{
    double gaps[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         next_long_train(&walk, &curve, dispersion);)
        if (curve.train->kind == TRAIN_CAPACITY)
            gaps[count++] = (curve.points[curve.count - 1].arrived - curve.points[0].sent -
                             curve.minimum_delay) /
                            (double)curve.count;
    return quantile(gaps, count, 0.5);
}

static struct passage read_passages(const struct train_samples *samples,
                                    const struct dispersion *dispersion)
{
    double mean_gap = usual_mean_gap(samples, dispersion);
    struct passage sum = {.gaps = 0};
    double steps[SAMPLES_MAX_TRAINS];
    double slot_shares[SAMPLES_MAX_TRAINS];
    double send_gaps[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_CAPACITY));
         next_long_train(&walk, &curve, dispersion); count++) {
        bool paused = mean_arrival_gap(&curve, 0, curve.count - 1) > fitted.paused_train * mean_gap;
        struct passage one = read_passage(&curve, mean_gap);
        steps[count] = one.step;
        slot_shares[count] = one.slot_share;
        send_gaps[count] = fmax(one.send_gap, 0);
        sum.unqueued += one.unqueued;
        if (paused)
            continue;
        add_steps(&sum.backlogged, &one.backlogged);
        add_steps(&sum.inner, &one.inner);
        add_steps(&sum.all, &one.all);
        sum.gaps += one.gaps;
        sum.held += one.held;
    }
    sum.trains = (double)count;
    sum.step = lower_median(steps, count);
    sum.slot_share = lower_median(slot_shares, count);
    sum.send_gap = lower_median(send_gaps, count);
    return sum;
}

struct dispersion dispersion_measure(const struct train_samples *samples)
{
    struct dispersion result = {.gap = NAN, .send_gap = NAN};
    bool cut = find_longest(samples, &result);
    struct passage sum = read_passages(samples, &result);
    struct steps steps = 2 * sum.backlogged.packets > sum.inner.packets ? sum.backlogged
                         : sum.inner.count > 0                          ? sum.inner
                                                                        : sum.all;
    double gap = fmax(steps.time / steps.packets, sum.send_gap);
    /* A train that the socket cut so short may have come in one batch, which took any time to fill.
     */
    bool cut_short = cut && !((double)result.longest * gap > ENOUGH_STEPS * sum.step);
    if (cut_short)
        gap = fmax(gap, LONGEST_COALESCING / (double)result.longest);
    if (!(gap > 0))
        return result;
    result.gap = gap;
    result.send_gap = sum.send_gap;
    result.span = steps.time;
    result.steps = (size_t)steps.count;
    result.trains = (size_t)sum.trains;
    result.step = sum.step;
    result.slot_share = sum.slot_share;
    result.held_share = sum.held / sum.gaps;
    result.batched = result.held_share > BATCHED_SHARE &&
                     (sum.all.count == 0 || sum.step > gap + 2 * MOST_STRETCH * TIMESTAMP_NOISE);
    if (gap < fitted.least_spreading * result.send_gap || 2 * sum.unqueued > sum.trains)
        result.limit = LIMIT_SENDER;
    else if (is_packet_rate_limited(samples, &result))
        result.limit = LIMIT_RECEIVER;
    if (cut_short || (cut && result.limit))
        result.limit = LIMIT_SOCKET;
    return result;
}
