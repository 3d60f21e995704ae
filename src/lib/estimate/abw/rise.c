#include "estimate/abw/rise.h"

#include "base/macros.h"
#include "estimate/quantile.h"

enum { FEWEST_PACKETS = 5, WANDER_PACKETS = 4, MOST_STEPS = 1024 };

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

/* The delay just before the losses, if they came with the delay at its highest; else NAN. Random
 * loss falls anywhere. */
static double overflow_delay(const struct trace *trace)
{
    double before_loss[TRAIN_MAX_PACKETS];
    size_t count = 0;
    double lowest = point_delay(&trace->points[0]);
    double highest = lowest;
    for (size_t i = 0; i < trace->count; i++) {
        double delay = point_delay(&trace->points[i]);
        lowest = fmin(lowest, delay);
        highest = fmax(highest, delay);
        size_t next = i + 1 < trace->count ? trace->points[i + 1].position : trace->train->count;
        if (next > trace->points[i].position + 1)
            before_loss[count++] = delay;
    }
    double level = quantile(before_loss, count, 0.25);
    return trace->lost >= 2 && level > lowest + 0.7 * (highest - lowest) ? level : NAN;
}

/* Once the queue is full the delay cannot rise, so the train ends there. */
static void cut_at_overflow(struct rises *rises, struct trace *trace)
{
    double level = overflow_delay(trace);
    if (isnan(level))
        return;
    size_t last = 0;
    while (last + 1 < trace->count && point_delay(&trace->points[last]) < level)
        last++;
    trace->count = last + 1;
    rises->queue_limit = fmin(rises->queue_limit, level - point_delay(&trace->points[0]));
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
    /* A packet lost at random may or may not have loaded the tight link. */
    double unsure = (double)trace->lost / (double)trace->train->count / 2;
    rise.doubt = unsure * rise.duration / 2;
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
    size_t before = collector->rises->count;
    cut_at_overflow(collector->rises, trace);
    batching_thin(collector->batching, trace);
    for (size_t i = 1, from = 0; i <= trace->count; i++) {
        if (i == trace->count || is_break(collector, trace, i)) {
            add_piece(collector, trace, from, i - 1);
            from = i;
        }
    }
    collector->rises->spoiled += collector->rises->count == before;
}

/* A mean in which no pause of a host can count for more than a large step of the path. */
static double capped_mean(double *values, size_t count)
{
    double cap = 4 * quantile(values, count, 0.85);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmin(values[i], cap);
    return count ? sum / (double)count : 0;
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
    rises->count = rises->spoiled = 0;
    rises->queue_limit = INFINITY;
    for (struct trace trace; trace_next(&walk, &trace);)
        if (trace.train->gap > 0)
            add_train(&collector, &trace);
    rises->diffusion = capped_mean(collector.steps, collector.step_count);
    rises->stamp_noise = 3e-6 + 0.25 * collector.packet_time + 0.05 * batching->period;
}
