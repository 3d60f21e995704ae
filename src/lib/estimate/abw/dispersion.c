#include "estimate/abw/dispersion.h"

#include "estimate/quantile.h"

enum { SHORTEST_TRAIN = 12, MOST_TRAINS = 16 };

static double lateness(const struct trace *trace, size_t i, double gap)
{
    return trace->points[i].arrived - gap * (double)i;
}

static size_t most_punctual(const struct trace *trace, size_t from, size_t end, double gap)
{
    size_t best = from;
    for (size_t i = from; i < end; i++)
        if (lateness(trace, i, gap) < lateness(trace, best, gap))
            best = i;
    return best;
}

/* A stamp can be late but never early, so this goes by the least late one near each end. */
static double pace(const struct trace *trace)
{
    size_t count = trace->count;
    double gap = mean_arrival_gap(trace, 0, count - 1);
    for (int pass = 0; pass < 2; pass++)
        gap = mean_arrival_gap(trace, most_punctual(trace, 0, count / 3, gap),
                               most_punctual(trace, count - count / 3, count, gap));
    return gap;
}

static double jitter(const struct trace *trace, double gap)
{
    double late[TRAIN_MAX_PACKETS];
    for (size_t i = 0; i < trace->count; i++)
        late[i] = lateness(trace, i, gap);
    double median = quantile(late, trace->count, 0.5);
    return median - late[0];
}

static bool is_clumped(const struct trace *trace)
{
    double mean = mean_arrival_gap(trace, 0, trace->count - 1);
    double stopped = 0;
    for (size_t i = 1; i + 1 < trace->count; i++)
        if (arrival_gap(trace, i) > mean && arrival_gap(trace, i + 1) < mean / 2)
            stopped += arrival_gap(trace, i);
    return stopped > 0.45 * mean * (double)trace->count;
}

struct dispersion dispersion_measure(const struct train_samples *samples)
{
    double gaps[MOST_TRAINS];
    double jitters[MOST_TRAINS];
    size_t count = 0;
    size_t clumped = 0;
    struct trace trace;
    struct trace_walk walk = trace_walk(samples);
    while (count < MOST_TRAINS && trace_next(&walk, &trace)) {
        if (trace.train->gap != 0 || trace.count < SHORTEST_TRAIN)
            continue;
        gaps[count] = pace(&trace);
        jitters[count] = jitter(&trace, gaps[count]);
        count += gaps[count] > 0;
        clumped += is_clumped(&trace);
    }
    return (struct dispersion){count, quantile(gaps, count, 0.5), quantile(jitters, count, 0.5),
                               2 * clumped > count};
}
