#include "estimate/abw/rise.h"

#include "base/macros.h"
#include "estimate/quantile.h"

enum { FEWEST_PACKETS = 3, WANDER_PACKETS = 4, MOST_STEPS = 1024 };

struct collector {
    struct rises *rises;
    const struct batching *batching;
    double packet_time; /* at the capacity */
    double fastest_bps;
    /* Squared changes of the delay over a few packets, each divided by the time that it took. */
    double steps[MOST_STEPS];
    size_t step_count;
};

static size_t packets_between(const struct trace *trace, size_t from, size_t to)
{
    return trace->points[to].position - trace->points[from].position;
}

struct delay_range {
    double lowest, highest;
};

static struct delay_range delay_range(const struct trace *trace)
{
    struct delay_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < trace->count; i++) {
        range.lowest = fmin(range.lowest, point_delay(&trace->points[i]));
        range.highest = fmax(range.highest, point_delay(&trace->points[i]));
    }
    return range;
}

/* How far the delay can rise before a queue overflows; infinite unless the losses came with the
 * delay at its highest. Random loss falls anywhere. */
static double find_queue_limit(const struct train_samples *samples, double packet_time)
{
    double limit = 0;
    size_t losses = 0;
    size_t at_top = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.lost == 0 || trace.train->count < 8)
            continue;
        struct delay_range range = delay_range(&trace);
        double height = range.highest - range.lowest;
        double top = range.highest - fmax(0.2 * height, fmin(0.4 * height, 2 * packet_time));
        limit = fmax(limit, height);
        for (size_t i = 0; i < trace.count; i++) {
            const struct point *point = &trace.points[i];
            size_t next = i + 1 < trace.count ? point[1].position : trace.train->count;
            losses += next > point->position + 1;
            at_top += next > point->position + 1 && point_delay(point) >= top;
        }
    }
    return at_top >= 3 && 4 * at_top >= 3 * losses ? limit : INFINITY;
}

/* A queue that is nearly full drops other traffic as well, and its delay stops rising. A fast train
 * is cut there. A slow one gets there by chance, and cutting it would keep only the bad luck. */
static void cut_before_overflow(const struct collector *collector, struct trace *trace)
{
    double limit = collector->rises->queue_limit;
    if (isinf(limit) || nanos_to_seconds(trace->train->gap) > 1.4 * collector->packet_time)
        return;
    double level = trace->lost ? delay_range(trace).highest - 0.25 * limit
                               : point_delay(&trace->points[0]) + 0.7 * limit;
    for (size_t i = 0; i < trace->count; i++)
        if (point_delay(&trace->points[i]) > level)
            trace->count = i + 1;
}

/* A receiver that was cold or paused stamps a run of packets late, closer together than the path
 * can carry them. In the middle of a train that heals; at either end it would count as a rise. */
static void trim_late_stamps(const struct collector *collector, const struct trace *trace,
                             size_t *from, size_t *to)
{
    double closest = collector->packet_time / 2;
    while (*from < *to && arrival_gap(trace, *from + 1) < closest)
        ++*from;
    size_t run = *to;
    while (run > *from && arrival_gap(trace, run) < closest)
        run--;
    if (*to - run >= 2 && run > *from)
        *to = run - 1;
}

static void add_steps(struct collector *collector, const struct trace *trace, size_t from,
                      size_t to, double drift)
{
    double duration = trace->points[to].sent - trace->points[from].sent;
    for (size_t i = from + 1, start = from; i <= to && collector->step_count < MOST_STEPS; i++) {
        double time = trace->points[i].sent - trace->points[start].sent;
        if (packets_between(trace, start, i) < WANDER_PACKETS || time <= 0 || time > duration / 2)
            continue;
        double step =
            point_delay(&trace->points[i]) - point_delay(&trace->points[start]) - drift * time;
        collector->steps[collector->step_count++] = step * step / time / (1 - time / duration);
        start = i;
    }
}

static size_t count_lost(const struct collector *collector, const struct trace *trace, size_t from,
                         size_t to)
{
    if (collector->batching->found)
        return trace->lost * packets_between(trace, from, to) / trace->train->count;
    return packets_between(trace, from, to) - (to - from);
}

static void add_piece(struct collector *collector, const struct trace *trace, size_t from,
                      size_t to)
{
    struct rises *rises = collector->rises;
    trim_late_stamps(collector, trace, &from, &to);
    if (packets_between(trace, from, to) + 1 < FEWEST_PACKETS || rises->count == SAMPLES_MAX_TRAINS)
        return;
    struct rise rise = {
        .rate_bps = train_bits(trace->train) / mean_send_gap(trace, from, to),
        .duration = trace->points[to].sent - trace->points[from].sent,
        .rise = point_delay(&trace->points[to]) - point_delay(&trace->points[from]),
    };
    if (rise.duration <= 0 || rise.rate_bps > collector->fastest_bps)
        return;
    double lost = (double)count_lost(collector, trace, from, to);
    /* A packet lost at random may or may not have loaded the tight link. */
    rise.doubt = collector->packet_time * lost / 2;
    if (isfinite(rises->queue_limit)) {
        /* A full queue dropped the same share of all traffic, which would have added to the rise.
         */
        double dropped = rise.duration * lost / (double)packets_between(trace, from, to);
        rise.rise += dropped;
        rise.doubt = hypot(dropped, 0.15 * fmin(rises->queue_limit, fabs(rise.rise)));
    }
    rises->items[rises->count++] = rise;
    add_steps(collector, trace, from, to, rise.rise / rise.duration);
}

/* Whether something other than the path came between point `i - 1` and point `i`. */
static bool is_break(const struct collector *collector, const struct trace *trace, size_t i)
{
    double planned = nanos_to_seconds(trace->train->gap);
    double send_time = trace->points[i].sent - trace->points[i - 1].sent;
    double sender_pause = send_time - 1.5 * planned * (double)packets_between(trace, i - 1, i);
    double jump = arrival_gap(trace, i) - send_time;
    /* Other traffic comes in bursts of up to 64 KB, which are part of the load. */
    double largest_jump = 48 * collector->packet_time + 2 * collector->batching->period;
    return send_time <= 0 || sender_pause > 2 * planned + 10e-6 ||
           fabs(jump) > largest_jump + send_time;
}

static void add_train(struct collector *collector, struct trace *trace)
{
    cut_before_overflow(collector, trace);
    batching_thin(collector->batching, trace);
    for (size_t i = 1, from = 0; i <= trace->count; i++) {
        if (i == trace->count || is_break(collector, trace, i)) {
            add_piece(collector, trace, from, i - 1);
            from = i;
        }
    }
}

/* A mean in which no pause of a host can count for more than a large step of the path. */
static double capped_mean(double *values, size_t count)
{
    double cap = 3 * quantile(values, count, 0.95);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmin(values[i], cap);
    return count ? sum / (double)count : 0;
}

/* Whether some trains passed as if the path were empty, and others met heavy traffic. */
static bool is_intermittent(const struct train_samples *samples, double packet_time)
{
    double calmest = INFINITY;
    double roughness[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.train->gap == 0 || trace.count < 16)
            continue;
        double sum = 0;
        for (size_t i = 2; i < trace.count; i++)
            sum += fabs(point_delay(&trace.points[i]) - point_delay(&trace.points[i - 1]));
        roughness[count++] = sum / (double)(trace.count - 2);
        calmest = fmin(calmest, roughness[count - 1]);
    }
    double rough = quantile(roughness, count, 0.8);
    return rough > 0.3 * packet_time && calmest < rough / 10;
}

void rises_collect(struct rises *rises, const struct train_samples *samples,
                   const struct capacity *capacity, const struct batching *batching)
{
    struct trace_walk walk = trace_walk(samples);
    struct collector collector = {
        .rises = rises,
        .batching = batching,
        .packet_time = 8 * (double)walk.size / capacity->bps,
        /* A faster train may have been slowed by an earlier link, to a rate that we cannot know. */
        .fastest_bps = 1.1 * capacity->bps,
    };
    rises->count = 0;
    rises->queue_limit = find_queue_limit(samples, collector.packet_time);
    for (struct trace trace; trace_next(&walk, &trace);)
        if (trace.train->gap > 0)
            add_train(&collector, &trace);
    rises->intermittent = !batching->found && is_intermittent(samples, collector.packet_time);
    rises->diffusion = capped_mean(collector.steps, collector.step_count);
    rises->stamp_noise = 3e-6 + 0.25 * collector.packet_time + 0.05 * batching->period;
}
