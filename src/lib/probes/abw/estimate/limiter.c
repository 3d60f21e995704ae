#include "probes/abw/estimate/limiter.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <stdlib.h>

enum { MOST_PACES = 256 };

/* A link in front of the bucket shapes what it meets, and one behind it what the receiver sees. So
 * the packets are listed by both clocks. */
struct events {
    struct bucket_event *arriving, *leaving;
    size_t count;
    double minimum_delay, last_sent;
    double queue; /* seconds that the latest packet waited */
    double waited_bits, waited_time;
    double *drop_queues; /* that, at each drop */
    size_t dropped, waited;
    /* The rate across each such wait, and each gap in which a full queue dropped packets. */
    double paces_bps[MOST_PACES];
    size_t paces;
};

/* `bits` is 0 for a packet that was dropped. */
static void add_event(struct events *events, double sent, double arrived, double bits, bool limited)
{
    if (events->count) {
        sent = fmax(sent, events->leaving[events->count - 1].time);
        arrived = fmax(arrived, events->arriving[events->count - 1].time);
    }
    events->leaving[events->count] = (struct bucket_event){sent, (float)bits / 8, bits == 0};
    events->arriving[events->count++] = (struct bucket_event){arrived, (float)bits / 8, limited};
}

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
        double previous = events->count ? events->arriving[events->count - 1].time : -INFINITY;
        double time = arrived ? nanos_to_seconds(packets[k].arrived - samples->origin.arrived)
                              : sent + events->minimum_delay;
        events->minimum_delay = fmin(events->minimum_delay, time - sent);
        bool waits = arrived && sent + events->minimum_delay < previous &&
                     time - previous > longest_gap + TIMESTAMP_NOISE;
        in_a_row = waits ? in_a_row + stride : arrived ? 0 : in_a_row;
        bool limited = waits && in_a_row > ENOUGH_STEPS / 2;
        if (!arrived) {
            add_event(events, sent, time, 0, true);
            events->drop_queues[events->dropped++] = events->queue;
            continue;
        }
        add_event(events, sent, time, bits, limited);
        events->queue = time - sent - events->minimum_delay;
        if (limited) {
            events->waited++;
            events->waited_bits += bits;
            events->waited_time += time - previous;
        }
        /* A packet that has just got into a full queue waits for a packet's time at least. */
        double gap = time - last_arrival;
        bool overflowed =
            events->queue >= gap / 2 && packets[k - 1].arrived == NO_TIME && !loss_is_unclear;
        if ((overflowed || (limited && isfinite(gap))) && events->paces < MOST_PACES)
            events->paces_bps[events->paces++] = bits / gap;
        last_arrival = time;
    }
}

static bool is_near(double bps, const struct token_bucket *bucket)
{
    return bps > NEARLY * NEARLY * bucket->rate_bps && bps * NEARLY * NEARLY < bucket->rate_bps;
}

/* A link's queue that overflows under load delivers unevenly, and a shaper's at the bucket's rate.
 * One that drops nothing is left to shaper.h, unless it holds bursts whole. */
static bool is_shaper(struct events *events, const struct token_bucket *bucket, bool bursts_held)
{
    if (bursts_held && is_near(events->waited_bits / events->waited_time, bucket))
        return true;
    return MIN(events->paces, events->dropped) >= ENOUGH_STEPS &&
           is_near(quantile(events->paces_bps, events->paces, 0.25), bucket) &&
           is_near(quantile(events->paces_bps, events->paces, 0.75), bucket);
}

/* By the sender's clock any full queue fits, but that delays by all that it holds. And a queue in
 * front of the bucket blurs the times as scatter does. */
static struct token_bucket fit_send_times(const struct events *events, double queue,
                                          double packet_bytes)
{
    struct token_bucket bucket = token_bucket_fit(events->leaving, events->count);
    double queued_bytes = queue * bucket.rate_bps / 8;
    bucket.error *= 1 + queued_bytes / packet_bytes;
    bucket.found &=
        queued_bytes < bucket.bytes / BUCKET_LEVERAGE && bucket.error < 1.0 / BUCKET_LEVERAGE;
    return bucket;
}

static void fit_bucket(struct limiter *limiter, struct events *events,
                       const struct train_samples *samples, double step, double capacity_bps)
{
    struct token_bucket *bucket = &limiter->bucket;
    *bucket = token_bucket_fit(events->arriving, events->count);
    bool slower = bucket->rate_bps < NEARLY * NEARLY * capacity_bps;
    /* Trains that outrun a link in front of a policer meet a queue too: the shorter ones count. */
    double queue = quantile(events->drop_queues, events->dropped, 0.25);
    /* A fast link's full queue is brief too, but holds a good part of what seems to be the bucket.
     * So may the sender's own, in front of a policer that cuts trains to a fraction of its rate. */
    bool holds_bucket = (queue - step) * capacity_bps / 8 > bucket->bytes / (2 * MOST_STRETCH);
    bool cuts = limiter->cut.head && bucket->rate_bps < capacity_bps / (2 * MOST_STRETCH);
    limiter->policed = slower && queue < LONGEST_COALESCING && (cuts || !holds_bucket);
    if (limiter->policed ||
        ((slower || !samples->bursts_held) && is_shaper(events, bucket, samples->bursts_held)))
        return;
    *bucket = fit_send_times(events, queue, (double)samples->packet_size);
    /* Other traffic in the bucket, or random loss beside it, spoils any replay. */
    double head_bytes = (double)(limiter->cut.head * samples->packet_size);
    double usual_queue = quantile(events->drop_queues, events->dropped, 0.5);
    if (!bucket->found && isfinite(limiter->cut.tail_bps) &&
        usual_queue * capacity_bps / 8 < head_bytes / BUCKET_LEVERAGE)
        *bucket = (struct token_bucket){true, limiter->cut.tail_bps, head_bytes, .error = 1};
    limiter->policed = bucket->found;
}

struct limiter limiter_find(const struct train_samples *samples,
                            const struct dispersion *dispersion, const struct capacity *capacity)
{
    struct limiter limiter = {.cut = cut_trains_find(samples, dispersion->step, capacity->bps)};
    size_t most = samples->packet_count + 1;
    struct events events = {.arriving = calloc(most, sizeof *events.arriving),
                            .leaving = calloc(most, sizeof *events.leaving),
                            .drop_queues = calloc(most, sizeof *events.drop_queues)};
    bool has_room = events.arriving && events.leaving && events.drop_queues;
    for (size_t i = 0; has_room && i < samples->train_count; i++)
        add_train(&events, samples, i, capacity->bps);
    fit_bucket(&limiter, &events, samples, dispersion->step, capacity->bps);
    limiter.waited_bps = events.waited_bits / events.waited_time;
    limiter.drops = events.waited < ENOUGH_STEPS || events.dropped > events.waited;
    free(events.arriving);
    free(events.leaving);
    free(events.drop_queues);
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
