#include "probes/tcp/estimate/policer_watch.h"

#include "base/debug.h"
#include "stats/quantile.h"

#include <stdlib.h>

/* A fast transfer is replayed in pieces of several packets, which bounds the work. */
enum { MOST_PIECES = 1 << 14 };

enum { FEWEST_ROUNDS = 2 };

void policer_watch_add(struct policer_watch *watch, const struct flow_sample *sample,
                       uint64_t retransmits)
{
    if (watch->count == POLICER_SAMPLES)
        return;
    if (sample->delivered > watch->latest.delivered)
        watch->samples[watch->count++] =
            (struct policer_sample){.since = watch->latest.time,
                                    .time = sample->time,
                                    .bytes = (float)(sample->delivered - watch->latest.delivered),
                                    .rtt = (float)nanos_to_seconds(sample->rtt)};
    if (retransmits > watch->retransmits && watch->count > 0)
        watch->samples[watch->count - 1].resent = true;
    watch->latest = *sample;
    watch->retransmits = retransmits;
}

/* Spreads each sample's bytes evenly over its time. */
static size_t make_events(const struct policer_watch *watch, double piece, double overhead,
                          struct bucket_event *events)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->count; i++) {
        const struct policer_sample *sample = &watch->samples[i];
        size_t pieces = (size_t)ceil(sample->bytes / piece);
        double gap = nanos_to_seconds(sample->time - sample->since) / (double)pieces;
        for (size_t k = 1; k <= pieces; k++)
            events[count++] = (struct bucket_event){
                nanos_to_seconds(sample->since) + (double)k * gap,
                (float)(overhead * sample->bytes / (double)pieces), sample->resent && k == pieces};
    }
    return count;
}

/* A sender that paces itself may queue at a shaper only once: when the bucket first runs empty. */
static double rtt_when_first_empty(const struct policer_watch *watch,
                                   const struct token_bucket *bucket, double overhead, double round)
{
    double deficit = 0;
    double before = 0;
    double until = INFINITY;
    double most = NAN;
    for (size_t i = 0; i < watch->count && before < until; i++) {
        double time = nanos_to_seconds(watch->samples[i].time);
        deficit += overhead * watch->samples[i].bytes - bucket->rate_bps / 8 * (time - before);
        deficit = fmax(deficit, 0);
        before = time;
        if (deficit > 0.75 * bucket->bytes && (isinf(until) || deficit < 0.9 * bucket->bytes))
            until = time + FEWEST_ROUNDS * round;
        most = isinf(until) ? NAN : fmax(most, watch->samples[i].rtt);
    }
    return most;
}

struct token_bucket policer_watch_find(const struct policer_watch *watch, double mss,
                                       double header_bytes)
{
    struct token_bucket bucket = {false, NAN, NAN, NAN};
    double rtts[POLICER_SAMPLES];
    size_t losses = 0;
    double bytes = 0;
    double sampled = 0;
    for (size_t i = 0; i < watch->count; i++) {
        bytes += watch->samples[i].bytes;
        sampled += nanos_to_seconds(watch->samples[i].time - watch->samples[i].since);
        if (watch->samples[i].resent)
            rtts[losses++] = watch->samples[i].rtt;
    }
    struct bucket_event *events =
        losses ? calloc(MOST_PIECES + watch->count + 1, sizeof *events) : NULL;
    if (!events)
        return bucket;
    double piece = fmax(mss, bytes / MOST_PIECES);
    bucket = token_bucket_fit(events, make_events(watch, piece, 1 + header_bytes / mss, events));
    free(events);
    double min_rtt = nanos_to_seconds(watch->latest.min_rtt);
    /* The smoothed RTT lags a queue, so the median would understate it. */
    double rise = quantile(rtts, losses, 0.75) - min_rtt;
    double round = min_rtt + sampled / (double)watch->count;
    rise =
        fmax(rise, rtt_when_first_empty(watch, &bucket, 1 + header_bytes / mss, round) - min_rtt);
    DEBUG_DECISION("tcp: %zu samples with losses fit a bucket of %.0f bytes at %.0f bit/s; an RTT "
                   "of %.3g ms rose by %.3g",
                   losses, bucket.bytes, bucket.rate_bps, 1e3 * min_rtt, 1e3 * rise);
    bucket.found = token_bucket_is_policer(&bucket, min_rtt, rise);
    /* A shallow queue cuts each round trip's burst to one size, as a bucket would that refills in
     * that time. Samples are too coarse to tell the two apart. */
    bucket.found &= 8 * bucket.bytes / bucket.rate_bps > FEWEST_ROUNDS * round;
    return bucket;
}
