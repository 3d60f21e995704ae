#include "probes/abw/estimate/waits.h"

#include "probes/abw/estimate/fitted.h"

enum { FEWEST_PACKETS = 12, SKEW_SEARCH_STEPS = 24, BLOCKS_PER_TRAIN = 2 };

/* Seconds: the deepest sleep states of server and desktop processors take about this to leave. */
static const double LONGEST_WAKE_UP = 250e-6;

struct tally {
    double count, idle, brief, total_wait, bps;
    double blocks, block_squares; /* of each block's idle share, weighted by its packets */
};

static double lowest_delay(const struct curve *curve, size_t from, size_t end, double skew)
{
    double middle = (curve->points[from].sent + curve->points[end - 1].sent) / 2;
    double lowest = INFINITY;
    for (size_t i = from; i < end; i++)
        lowest =
            fmin(lowest, point_delay(&curve->points[i]) - skew * (curve->points[i].sent - middle));
    return lowest;
}

/* The slope of the highest line under all delays (Moon, Skelly and Towsley, 1999). Its height is
 * concave in the slope. */
static double find_skew(const struct curve *curve, size_t from, size_t end)
{
    double low = -LARGEST_SKEW;
    double high = LARGEST_SKEW;
    for (int i = 0; i < SKEW_SEARCH_STEPS; i++) {
        double third = (high - low) / 3;
        if (lowest_delay(curve, from, end, low + third) <
            lowest_delay(curve, from, end, high - third))
            low += third;
        else
            high -= third;
    }
    return (low + high) / 2;
}

static void add_piece(struct tally *tally, const struct curve *curve, size_t from, size_t end,
                      double threshold)
{
    if (end - from < FEWEST_PACKETS)
        return;
    double skew = find_skew(curve, from, end);
    double middle = (curve->points[from].sent + curve->points[end - 1].sent) / 2;
    double lowest = lowest_delay(curve, from, end, skew);
    for (size_t block = 0; block < BLOCKS_PER_TRAIN; block++) {
        size_t first = from + (end - from) * block / BLOCKS_PER_TRAIN;
        size_t last = from + (end - from) * (block + 1) / BLOCKS_PER_TRAIN;
        double idle = 0;
        for (const struct point *point = curve->points + first; point < curve->points + last;
             point++) {
            double wait = point_delay(point) - skew * (point->sent - middle) - lowest;
            idle += wait < threshold;
            /* A queue that makes some wait a little longer than that has drained through every
             * shorter wait too, so as many brief waits are its own. */
            double wake_ups = (wait - threshold) / LONGEST_WAKE_UP;
            tally->brief += wake_ups < 1 ? 1 : wake_ups < 2 ? -1 : 0;
            tally->total_wait += wait;
        }
        tally->idle += idle;
        tally->blocks++;
        tally->block_squares += idle * idle / (double)(last - first);
    }
    tally->count += (double)(end - from);
    tally->bps +=
        (double)(end - from) * train_bits(curve->train) / mean_send_gap(curve, from, end - 1);
}

/* Where a clock stepped or the route changed, so that the minimum delay moved with the largest
 * change of the delay; the number of points if neither did. */
static size_t find_shift(const struct curve *curve)
{
    size_t at = 1;
    for (size_t i = 2; i < curve->count; i++)
        if (fabs(delay_change(curve, i)) > fabs(delay_change(curve, at)))
            at = i;
    double shift = lowest_delay(curve, at, curve->count, 0) - lowest_delay(curve, 0, at, 0);
    return fabs(shift) > fmax(fabs(delay_change(curve, at)) / 2, LONGEST_WAKE_UP) ? at
                                                                                  : curve->count;
}

struct waits waits_measure(const struct train_samples *samples, double packet_time)
{
    double threshold = fitted.host_wait + fitted.least_wait_share * packet_time;
    struct tally tally = {0};
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_SPARSE));
         curve_next(&walk, &curve);) {
        size_t shift = find_shift(&curve);
        add_piece(&tally, &curve, 0, shift, threshold);
        add_piece(&tally, &curve, shift, curve.count, threshold);
    }
    if (tally.count == 0)
        return (struct waits){0};
    double idle = tally.idle / tally.count;
    /* Under bursts the blocks differ by more than independent packets would make them. */
    double scatter = (tally.block_squares - tally.idle * idle) / (tally.blocks - 1);
    /* The packet that each line rests on would seem idle whatever the load. */
    double resting = tally.blocks / BLOCKS_PER_TRAIN;
    return (struct waits){
        .count = tally.count,
        .effective = tally.count / fmax(1, scatter / (idle * (1 - idle))),
        .threshold = threshold,
        .idle_share = (tally.idle - resting) / (tally.count - resting),
        .brief_share = (fmax(tally.brief, tally.idle) - resting) / (tally.count - resting),
        .mean = tally.total_wait / tally.count,
        .probe_bps = tally.bps / tally.count,
    };
}
