#include "estimate/abw/waits.h"

#include "estimate/quantile.h"

enum { MOST_STRAYS = 3, FEWEST_SPARSE = 24, LONGEST_WAIT_PACKETS = 16 };

static const double STAMP_NOISE = 5e-6;

struct starts {
    struct point points[SAMPLES_MAX_TRAINS];
    size_t count;
    double middle; /* their mean time */
};

static double height(const struct starts *starts, size_t i, double skew)
{
    return point_delay(&starts->points[i]) - skew * (starts->points[i].sent - starts->middle);
}

static double floor_height(const struct starts *starts, double skew)
{
    double lowest = INFINITY;
    for (size_t i = 0; i < starts->count; i++)
        lowest = fmin(lowest, height(starts, i, skew));
    return lowest;
}

/* The slope of the highest line under all delays. Its height is concave in the slope. */
static double find_skew(const struct starts *starts)
{
    double low = -LARGEST_SKEW;
    double high = LARGEST_SKEW;
    for (int i = 0; i < 24; i++) {
        double third = (high - low) / 3;
        if (floor_height(starts, low + third) < floor_height(starts, high - third))
            low += third;
        else
            high -= third;
    }
    return (low + high) / 2;
}

/* Removes a point that lies far below all but a few others, which only a bad stamp can do. */
static bool drop_stray(struct starts *starts, double skew, double distance)
{
    double lowest = floor_height(starts, skew);
    size_t near = 0;
    size_t stray = 0;
    for (size_t i = 0; i < starts->count; i++) {
        near += height(starts, i, skew) < lowest + distance;
        if (point_delay(&starts->points[i]) < point_delay(&starts->points[stray]))
            stray = i;
    }
    if (near > 2 || starts->count < 12)
        return false;
    starts->points[stray] = starts->points[--starts->count];
    return true;
}

/* The starts from `first` on that each follow the last within what a queue can change. They are
 * copied to `chain` unless it is NULL. */
static size_t follow(const struct starts *starts, size_t first, double queue, struct point *chain)
{
    struct point last = starts->points[first];
    size_t count = 0;
    for (size_t i = first; i < starts->count; i++) {
        struct point next = starts->points[i];
        double allowed = queue + LARGEST_SKEW * fabs(next.sent - last.sent);
        if (fabs(point_delay(&next) - point_delay(&last)) > allowed)
            continue;
        last = next;
        if (chain)
            chain[count] = next;
        count++;
    }
    return count;
}

/* Delays on the two sides of a step of a clock have no floor in common. */
static void keep_one_clock(struct starts *starts, double packet_time)
{
    double queue = fmax(LONGEST_WAIT_PACKETS * packet_time, 300e-6);
    size_t best = 0;
    size_t most = 0;
    for (size_t first = 0; first + most < starts->count; first++) {
        size_t count = follow(starts, first, queue, NULL);
        if (count > most) {
            best = first;
            most = count;
        }
    }
    if (most > 0)
        starts->count = follow(starts, best, queue, starts->points);
    for (size_t i = 0; i < starts->count; i++)
        starts->middle += starts->points[i].sent / (double)starts->count;
}

static double spread_of(const struct trace *trace, double skew, double packet_time)
{
    double delays[TRAIN_MAX_PACKETS];
    size_t count = trace->count;
    for (size_t i = 0; i < count; i++)
        delays[i] = point_delay(&trace->points[i]) - skew * trace->points[i].sent;
    double base = quantile(delays, count, WAITS_BASE_QUANTILE);
    /* A wait far beyond the usual ones is a pause of a host. */
    double longest = fmax(10 * (quantile_of_sorted(delays, count, 0.55) - base), 4 * packet_time);
    while (count > 1 && delays[count - 1] > base + longest)
        count--;
    base = quantile_of_sorted(delays, count, WAITS_BASE_QUANTILE);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmax(delays[i] - base, 0);
    return sum / ((1 - WAITS_BASE_QUANTILE) * (double)count);
}

static void add_sparse_trains(struct waits *waits, const struct train_samples *samples,
                              double packet_time, double skew)
{
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (!train_is_sparse(trace.train, packet_time) || trace.count < FEWEST_SPARSE)
            continue;
        waits->sparse_count += (double)trace.count;
        double weight = (double)trace.count / waits->sparse_count;
        double bps = train_bits(trace.train) / nanos_to_seconds(trace.train->gap);
        waits->spread += weight * (spread_of(&trace, skew, packet_time) - waits->spread);
        waits->sparse_bps += weight * (bps - waits->sparse_bps);
    }
}

struct waits waits_count(const struct train_samples *samples, double packet_time)
{
    struct starts starts = {.count = 0};
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.points[0].position == 0 && trace_starts_evenly(&trace, packet_time))
            starts.points[starts.count++] = trace.points[0];
    }
    keep_one_clock(&starts, packet_time);
    struct waits waits = {.least_wait = 0.15 * packet_time + STAMP_NOISE};
    double skew = find_skew(&starts);
    for (int i = 0; i < MOST_STRAYS && drop_stray(&starts, skew, 2 * waits.least_wait); i++)
        skew = find_skew(&starts);
    double lowest = floor_height(&starts, skew);
    for (size_t i = 0; i < starts.count; i++)
        *(height(&starts, i, skew) > lowest + waits.least_wait ? &waits.waited : &waits.passed) +=
            1;
    /* The two that the line rests on would pass whatever the load. */
    waits.passed = fmax(0, waits.passed - 1.5);
    add_sparse_trains(&waits, samples, packet_time, skew);
    return waits;
}
