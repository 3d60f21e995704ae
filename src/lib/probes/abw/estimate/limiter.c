#include "probes/abw/estimate/limiter.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <stdlib.h>

enum { MOST_OVERFLOWS = 256, SHORTEST_HEAD = 4 };

/* Times the rate that passed: enough to keep a bucket empty, with a third still passing. */
static const double TRIAL_OVERLOAD = 3;
/* Of a train. Random loss and a brief overflow take less. */
static const double HEAVY_LOSS = 0.2;
/* Of a rate: what pacing and the error of the capacity leave open. */
static const double NEARLY = 0.9;

struct events {
    struct bucket_event *list;
    size_t count;
    double minimum_delay, last_sent;
    double queue; /* seconds that the latest packet waited */
    double waited_bits, waited_time;
    size_t dropped, dropped_unqueued, waited;
    /* The rate across each gap in which a full queue dropped packets. */
    double overflow_bps[MOST_OVERFLOWS];
    size_t overflows;
};

/* Cross traffic can stretch a few gaps, but an empty bucket stretches them all. */
static void add_train(struct events *events, const struct train_samples *samples, size_t index,
                      double capacity_bps)
{
    const struct train *train = &samples->trains[index];
    const struct packet_times *packets = &samples->packets[samples->first_packet[index]];
    /* To a queue that holds bursts whole, each is one packet. */
    size_t stride = samples->bursts_held ? train->burst : 1;
    double bits = train_bits(train) * (double)stride;
    double longest_gap = MOST_STRETCH * bits / capacity_bps;
    size_t in_a_row = 0;
    double last_arrival = NAN;
    bool loss_is_unclear = train->socket_dropped || stride > 1;
    for (size_t k = stride - 1; k < train->count; k += stride) {
        bool arrived = packets[k].arrived != NO_TIME;
        if (packets[k].sent == NO_TIME || (!arrived && loss_is_unclear))
            continue;
        double sent = nanos_to_seconds(packets[k].sent - samples->origin.sent);
        events->minimum_delay += LARGEST_SKEW * fabs(sent - events->last_sent);
        events->last_sent = sent;
        double previous = events->count ? events->list[events->count - 1].time : -INFINITY;
        double time = arrived ? nanos_to_seconds(packets[k].arrived - samples->origin.arrived)
                              : sent + events->minimum_delay;
        events->minimum_delay = fmin(events->minimum_delay, time - sent);
        bool waits = arrived && sent + events->minimum_delay < previous &&
                     time - previous > longest_gap + TIMESTAMP_NOISE;
        in_a_row = waits ? in_a_row + stride : arrived ? 0 : in_a_row;
        bool limited = waits && in_a_row > ENOUGH_STEPS / 2;
        events->list[events->count++] = (struct bucket_event){
            fmax(time, previous), arrived ? (float)bits / 8 : 0, !arrived || limited};
        events->queue = arrived ? time - sent - events->minimum_delay : events->queue;
        events->dropped += !arrived;
        events->dropped_unqueued += !arrived && events->queue < LONGEST_COALESCING;
        if (limited) {
            events->waited++;
            events->waited_bits += bits;
            events->waited_time += time - previous;
        }
        if (!arrived)
            continue;
        bool overflowed = isfinite(last_arrival) && packets[k - 1].arrived == NO_TIME &&
                          !loss_is_unclear && events->queue >= LONGEST_COALESCING;
        if (overflowed && events->overflows < MOST_OVERFLOWS)
            events->overflow_bps[events->overflows++] = bits / (time - last_arrival);
        last_arrival = time;
    }
}

/* From the first arrival, until the last or until the end of a tail that was lost whole. */
static double delivered_bps(const struct curve *curve)
{
    size_t last = curve->count - 1;
    double time = fmax(curve->points[last].arrived - curve->points[0].arrived,
                       mean_send_gap(curve, 0, last) * (double)(curve->train->count - 1));
    return train_bits(curve->train) * (double)curve->count / time;
}

static double trial_bps(const struct curve *curve, size_t head)
{
    double gap = fmax(mean_arrival_gap(curve, 0, head / 2), nanos_to_seconds(curve->train->gap));
    double passed = (double)(curve->count - head + 1) / (double)(curve->train->count - head);
    /* Behind a shaper, the head ends in packets that waited for tokens. */
    if (arrival_gap(curve, head - 1) > MOST_STRETCH * gap)
        passed = gap / arrival_gap(curve, head - 1);
    return train_bits(curve->train) / gap * fmin(TRIAL_OVERLOAD * passed, 1);
}

static void find_cut_trains(struct limiter *limiter, const struct train_samples *samples)
{
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        size_t head = 0;
        while (head < curve.count && curve.points[head].position == head)
            head++;
        if ((double)curve.lost <= HEAVY_LOSS * (double)curve.train->count || head < 2)
            continue;
        if (curve.lost >= ENOUGH_STEPS)
            limiter->delivered_bps = fmin(limiter->delivered_bps, delivered_bps(&curve));
        if (head < SHORTEST_HEAD)
            continue;
        limiter->trial_bps = fmin(limiter->trial_bps, trial_bps(&curve, head));
        limiter->head = MAX(limiter->head, head);
    }
}

static bool is_near(double bps, const struct token_bucket *bucket)
{
    return bps > NEARLY * NEARLY * bucket->rate_bps && bps * NEARLY * NEARLY < bucket->rate_bps;
}

struct limiter limiter_find(const struct train_samples *samples, const struct capacity *capacity)
{
    struct limiter limiter = {.trial_bps = INFINITY, .delivered_bps = INFINITY};
    struct events events = {.list = calloc(samples->packet_count + 1, sizeof *events.list)};
    for (size_t i = 0; events.list && i < samples->train_count; i++)
        add_train(&events, samples, i, capacity->bps);
    struct token_bucket *bucket = &limiter.bucket;
    *bucket = token_bucket_fit(events.list, events.count);
    free(events.list);
    limiter.waited_bps = events.waited_bits / events.waited_time;
    /* A link's queue that overflows goes on delivering at the link's rate, or under load at an
     * uneven one. A shaper's lets packets go at the bucket's own. One that drops nothing leaves
     * long tails, which shaper.h reads and confirms, unless they are of whole bursts. */
    bool slower = bucket->rate_bps < NEARLY * NEARLY * capacity->bps;
    bool shapes =
        samples->bursts_held
            ? slower && is_near(limiter.waited_bps, bucket)
            : events.overflows >= ENOUGH_STEPS &&
                  is_near(quantile(events.overflow_bps, events.overflows, 0.25), bucket) &&
                  is_near(quantile(events.overflow_bps, events.overflows, 0.75), bucket);
    bool seldom_waits = events.waited < ENOUGH_STEPS;
    limiter.policed = 2 * events.dropped_unqueued > events.dropped || (seldom_waits && !shapes);
    limiter.drops = limiter.policed || seldom_waits || events.dropped > events.waited;
    bucket->found &=
        limiter.policed ? slower && 4 * events.dropped_unqueued > events.dropped : shapes;
    find_cut_trains(&limiter, samples);
    return limiter;
}

double limiter_tested_burst(const struct train_samples *samples, double bps)
{
    double bytes = NAN;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS); curve_next(&walk, &curve);)
        if (train_bits(curve.train) >= NEARLY * bps * mean_send_gap(&curve, 0, curve.count - 1))
            bytes = fmax(bytes, (double)(curve.count * curve.train->size));
    return bytes;
}
