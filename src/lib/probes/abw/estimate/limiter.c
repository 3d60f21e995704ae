#include "probes/abw/estimate/limiter.h"

#include "base/macros.h"

#include <stdlib.h>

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
    size_t dropped, dropped_unqueued, dropped_waiting, waited;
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
        events->dropped_waiting += !arrived && in_a_row > 0;
        if (limited) {
            events->waited++;
            events->waited_bits += bits;
            events->waited_time += time - previous;
        }
    }
}

static void find_cut_train(struct limiter *limiter, const struct train_samples *samples)
{
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        size_t head = 0;
        while (head < curve.count && curve.points[head].position == head)
            head++;
        double lost = (double)curve.lost / (double)curve.train->count;
        if (lost <= HEAVY_LOSS || head < 2)
            continue;
        double gap =
            fmax(mean_arrival_gap(&curve, 0, head - 1), nanos_to_seconds(curve.train->gap));
        double passed = (double)(curve.count - head + 1) / (double)(curve.train->count - head);
        double bps = train_bits(curve.train) / gap * fmin(TRIAL_OVERLOAD * passed, 1);
        limiter->trial_bps = limiter->head ? fmin(limiter->trial_bps, bps) : bps;
        limiter->head = MAX(limiter->head, head);
    }
}

struct limiter limiter_find(const struct train_samples *samples, const struct capacity *capacity)
{
    struct limiter limiter = {.head = 0};
    struct events events = {.list = calloc(samples->packet_count + 1, sizeof *events.list)};
    for (size_t i = 0; events.list && i < samples->train_count; i++)
        add_train(&events, samples, i, capacity->bps);
    limiter.bucket = token_bucket_fit(events.list, events.count);
    free(events.list);
    /* A queue that overflows drops packets too, but goes on delivering at the link's rate. */
    limiter.bucket.found &= limiter.bucket.rate_bps < NEARLY * NEARLY * capacity->bps;
    limiter.unqueued_loss = 4 * events.dropped_unqueued > events.dropped;
    limiter.drops = events.waited < ENOUGH_STEPS || 2 * events.dropped_unqueued > events.dropped;
    /* A policer drops without a queue. A shaper drops only behind packets that wait for tokens, and
     * lets those go at the bucket's own rate. One that drops nothing leaves long tails, which
     * shaper.h reads and confirms, unless they are of whole bursts. */
    limiter.waited_bps = events.waited_bits / events.waited_time;
    double pace = limiter.waited_bps / limiter.bucket.rate_bps;
    bool behind_queue = samples->bursts_held ||
                        (double)events.dropped_waiting > NEARLY * NEARLY * (double)events.dropped;
    limiter.bucket.found &=
        limiter.drops ? limiter.unqueued_loss
                      : behind_queue && pace > NEARLY * NEARLY && pace * NEARLY * NEARLY < 1;
    find_cut_train(&limiter, samples);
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
