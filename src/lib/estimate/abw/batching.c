#include "estimate/abw/batching.h"

#include "estimate/quantile.h"

enum { SHORTEST_TRAIN = 12 };

/* Cross traffic also makes long and short gaps, but at random, and seldom this far apart. */
static const double LEAST_CONTRAST = 3.2;
static const double LEAST_INSIDE_SHARE = 0.35;
static const double LEAST_REGULAR_SHARE = 0.75;

/* The median of the periods, or NAN if they are not those of a timer. */
static double regular_period(double *periods, size_t count)
{
    double median = quantile(periods, count, 0.5);
    size_t regular = 0;
    for (size_t i = 0; i < count; i++)
        regular += periods[i] > 0.75 * median && periods[i] < 1.35 * median;
    return count >= 2 && (double)regular >= LEAST_REGULAR_SHARE * (double)count ? median : NAN;
}

static struct batching examine(const struct trace *trace)
{
    double inside[TRAIN_MAX_PACKETS];
    double between[TRAIN_MAX_PACKETS];
    double periods[TRAIN_MAX_PACKETS];
    size_t inside_count = 0;
    size_t batches = 0;
    size_t lone = 0; /* batches of one packet */
    double mean = mean_arrival_gap(trace, 0, trace->count - 1);
    double batch_start = trace->points[0].arrived;
    for (size_t i = 1; i < trace->count; i++) {
        double gap = arrival_gap(trace, i);
        if (gap < 1.25 * mean) {
            inside[inside_count++] = gap;
            continue;
        }
        lone += trace->points[i - 1].arrived == batch_start;
        between[batches] = gap;
        periods[batches++] = trace->points[i].arrived - batch_start;
        batch_start = trace->points[i].arrived;
    }
    double short_gap = quantile(inside, inside_count, 0.5);
    double long_gap = quantile(between, batches, 0.5);
    double period = regular_period(periods, batches);
    return (struct batching){
        .found = isfinite(period) && 2 * lone <= batches && short_gap < 0.7 * mean &&
                 long_gap > LEAST_CONTRAST * short_gap &&
                 (double)inside_count >= LEAST_INSIDE_SHARE * (double)trace->count,
        .period = period,
        .threshold = (2 * short_gap + long_gap) / 3,
    };
}

struct batching batching_detect(const struct train_samples *samples)
{
    /* Slow trains can pass between the batches, so the back-to-back ones have a vote of their own.
     */
    long votes = 0;
    long fast_votes = 0;
    struct batching clearest = {0};
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.count < SHORTEST_TRAIN)
            continue;
        struct batching seen = examine(&trace);
        long vote = seen.found ? (long)trace.count : -(long)trace.count;
        votes += vote;
        fast_votes += trace.train->gap == 0 ? vote : 0;
        /* A slow train stretches the period by the wait for its next packet. */
        if (seen.found && (!clearest.found || seen.period < clearest.period))
            clearest = seen;
    }
    return votes > 0 || fast_votes > 0 ? clearest : (struct batching){0};
}

void batching_thin(const struct batching *batching, struct trace *trace)
{
    if (!batching->found)
        return;
    struct point *points = trace->points;
    size_t kept = 1;
    double previous = points[0].arrived;
    double batch_start = previous;
    for (size_t i = 1; i < trace->count; i++) {
        struct point point = points[i];
        /* A pause of the receiver inside a batch does not start another. */
        if (point.arrived - previous > batching->threshold &&
            point.arrived - batch_start > batching->period / 2) {
            points[kept++] = point;
            batch_start = point.arrived;
        }
        previous = point.arrived;
    }
    /* A timer that was already running makes the first batch short, and its time meaningless. */
    size_t skip = kept > 3 && 3 * (points[1].position - points[0].position) <
                                  2 * (points[2].position - points[1].position);
    trace->count = kept - skip;
    for (size_t i = 0; i < trace->count; i++)
        points[i] = points[i + skip];
}
