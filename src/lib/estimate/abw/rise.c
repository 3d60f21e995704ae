#include "estimate/abw/rise.h"

#include "base/macros.h"
#include "estimate/abw/faults.h"
#include "estimate/quantile.h"

enum { FEWEST_PACKETS = 3, LONG_PIECE = 16, WANDER_PACKETS = 4, MOST_STEPS = 1024 };

static const double RESTLESS_BREAK_SHARE = 0.01;
static const double CALM_BREAK_SHARE = 0.06;
static const double SPOILED_BREAK_SHARE = 0.12;

struct collector {
    struct rises *rises;
    const struct batching *batching;
    struct faults faults;
    double break_share;     /* of the train in hand */
    double breaks, packets; /* in all trains */
    double fastest_bps;
    bool noisy;
    /* Squared changes of the delay over a few packets, each divided by the time that it took. */
    double steps[MOST_STEPS];
    size_t step_count;
    /* The mean change of the delay from packet to packet, in each long piece of a train. */
    double roughness[SAMPLES_MAX_TRAINS];
    size_t long_pieces;
};

static size_t packets_between(const struct trace *trace, size_t from, size_t to)
{
    return trace->points[to].position - trace->points[from].position;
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

static void add_roughness(struct collector *collector, const struct trace *trace, size_t from,
                          size_t to)
{
    if (to - from < LONG_PIECE)
        return;
    double sum = 0;
    for (size_t i = from + 2; i <= to; i++)
        sum += fabs(point_delay(&trace->points[i]) - point_delay(&trace->points[i - 1]));
    collector->roughness[collector->long_pieces++] = sum / (double)(to - from - 1);
}

static size_t count_lost(const struct collector *collector, const struct trace *trace, size_t from,
                         size_t to)
{
    if (collector->batching->found)
        return trace->lost * packets_between(trace, from, to) / trace->train->count;
    return packets_between(trace, from, to) - (to - from);
}

/* Of the points in [from, to], the one whose stamp is least late, given how the delay drifts. */
static size_t least_delayed(const struct trace *trace, size_t from, size_t to, double drift)
{
    const struct point *points = trace->points;
    size_t best = from;
    for (size_t i = from; i <= to; i++)
        if (point_delay(&points[i]) - point_delay(&points[best]) <
            drift * (points[i].sent - points[best].sent))
            best = i;
    return best;
}

/* Moves the ends of a piece inwards, to stamps that were on time. */
static void trim_noise(const struct trace *trace, size_t *from, size_t *to)
{
    size_t first = *from;
    size_t last = *to;
    size_t reach = (last - first) / 3;
    for (int pass = 0; pass < 2 && reach > 0; pass++) {
        const struct point *start = &trace->points[*from];
        const struct point *end = &trace->points[*to];
        double drift = (point_delay(end) - point_delay(start)) / (end->sent - start->sent);
        *from = least_delayed(trace, first, first + reach, fmax(drift, 0));
        *to = least_delayed(trace, last - reach, last, fmax(drift, 0));
    }
}

static void add_piece(struct collector *collector, const struct trace *trace, size_t from,
                      size_t to)
{
    struct rises *rises = collector->rises;
    if (collector->noisy)
        trim_noise(trace, &from, &to);
    else
        faults_trim(&collector->faults, trace, &from, &to);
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
    rise.doubt = collector->faults.packet_time * lost / 2;
    if (isfinite(rises->queue_limit)) {
        /* A full queue dropped the same share of all traffic, which would have added to the rise.
         */
        double dropped = rise.duration * lost / (double)packets_between(trace, from, to);
        rise.rise += dropped;
        rise.doubt = hypot(dropped, 0.15 * fmin(rises->queue_limit, fabs(rise.rise)));
    }
    rise.doubt = hypot(rise.doubt, 3 * collector->break_share * rise.duration);
    rises->items[rises->count++] = rise;
    if (collector->break_share > CALM_BREAK_SHARE)
        return;
    add_steps(collector, trace, from, to, rise.rise / rise.duration);
    add_roughness(collector, trace, from, to);
}

static void add_train(struct collector *collector, struct trace *trace, double late_start)
{
    faults_cut_overflow(&collector->faults, trace);
    batching_thin(collector->batching, trace);
    collector->break_share = faults_break_share(&collector->faults, trace);
    collector->breaks += collector->break_share * (double)trace->train->count;
    collector->packets += (double)trace->train->count;
    const struct point *points = trace->points;
    for (size_t from = faults_skip_held(trace, 0, late_start), end = 0; from < trace->count;) {
        for (end = from + 1; end < trace->count; end++)
            if (faults_break_at(&collector->faults, trace, end))
                break;
        add_piece(collector, trace, from, end - 1);
        if (end == trace->count)
            return;
        from =
            faults_skip_held(trace, end, point_delay(&points[end]) - point_delay(&points[end - 1]));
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

static bool is_intermittent(struct collector *collector)
{
    double rough = quantile(collector->roughness, collector->long_pieces, 0.8);
    double calm = quantile_of_sorted(collector->roughness, collector->long_pieces, 0.05);
    return !collector->batching->found && rough > 0.35 * collector->faults.packet_time &&
           calm < rough / 10;
}

void rises_collect(struct rises *rises, const struct train_samples *samples,
                   const struct capacity *capacity, const struct batching *batching)
{
    struct trace_walk walk = trace_walk(samples);
    double packet_time = 8 * (double)walk.size / capacity->bps;
    struct collector collector = {
        .rises = rises,
        .batching = batching,
        .noisy = capacity->noisy,
        .faults = faults_survey(samples, batching, packet_time),
        /* A faster train may have been slowed by an earlier link, to a rate that we cannot know. */
        .fastest_bps = 1.1 * capacity->bps,
    };
    if (collector.noisy) {
        /* Jumps of the size of the noise are not pauses. */
        collector.faults.largest_jump += 12 * capacity->jitter;
        collector.faults.usual_jump += 12 * capacity->jitter;
        collector.faults.hosts_pause = false;
    }
    rises->count = 0;
    rises->queue_limit = collector.faults.queue_limit;
    struct recent_delays recent = {.count = 0};
    for (struct trace trace; trace_next(&walk, &trace);) {
        double late_start = faults_late_start(&collector.faults, &recent, &trace);
        if (trace.train->gap > 0 && !train_is_sparse(trace.train, packet_time))
            add_train(&collector, &trace, late_start);
    }
    /* Noise hides all pauses but the sender's, so fewer are enough. */
    double tolerated = SPOILED_BREAK_SHARE / (capacity->noisy ? 4 : 1);
    rises->spoiled = collector.breaks > tolerated * collector.packets;
    rises->waits = rises->spoiled ? (struct waits){0} : waits_count(samples, packet_time);
    rises->restless =
        collector.faults.hosts_pause && collector.breaks > RESTLESS_BREAK_SHARE * collector.packets;
    if (rises->restless)
        rises->waits.sparse_count = 0;
    rises->intermittent = is_intermittent(&collector);
    rises->diffusion = capped_mean(collector.steps, collector.step_count);
    /* Noise in the stamps is no wander of the queue. */
    if (capacity->noisy)
        rises->diffusion = fmin(rises->diffusion, 0.5 * CROSS_PACKET_BITS / capacity->bps);
    rises->stamp_noise = 3e-6 + 0.25 * packet_time + 0.05 * batching->period + capacity->jitter;
}
