#include "probes/check/estimate/arrivals.h"

#include "base/random.h"
#include "stats/quantile.h"
#include "stats/token_bucket.h"

#include <stdlib.h>

/* A flow that lost this many is lossy. If all were alike, one with none would be a 1 in 3000
 * chance. */
enum { LOSSY_FLOW_PACKETS = 8 };

/* Of the offered rate: a bucket that passes more cannot be told from random loss. */
static const double MOST_BUCKET_SHARE = 0.9;

static uint64_t scramble(uint64_t sequence)
{
    return random_next(&(struct random){sequence});
}

size_t survey_flow(uint64_t sequence, size_t flows)
{
    return (size_t)((scramble(sequence) >> 1) % flows);
}

bool survey_is_small(uint64_t sequence)
{
    return scramble(sequence) & 1;
}

static double size_of(const struct survey_log *log, size_t sequence)
{
    return log->mixed && survey_is_small(sequence) ? SURVEY_SMALL_BYTES : (double)log->size;
}

struct survey_extent {
    double least_delay, last_sent;
};

static struct survey_extent add_totals(const struct survey_log *log, struct arrivals *result)
{
    struct survey_extent extent = {INFINITY, 0};
    double most_delay = -INFINITY;
    for (size_t i = 0; i < log->count; i++) {
        const struct survey_packet *packet = &log->packets[i];
        bool small = log->mixed && survey_is_small(i);
        result->bytes += size_of(log, i);
        result->sent_small += small;
        result->lost += isnan(packet->delay) != 0;
        result->lost_small += small && isnan(packet->delay);
        if (isnan(packet->delay))
            continue;
        extent.least_delay = fmin(extent.least_delay, packet->delay);
        most_delay = fmax(most_delay, packet->delay);
        extent.last_sent = packet->sent;
        result->sent_bps = 8 * result->bytes / packet->sent;
    }
    result->most_queue = most_delay - extent.least_delay;
    return extent;
}

/* A full queue drops packets between others that waited about as long as any did. */
static void add_losses(const struct survey_log *log, struct survey_extent extent,
                       struct arrivals *result)
{
    double sent[SURVEY_MOST_FLOWS] = {0};
    double lost[SURVEY_MOST_FLOWS] = {0};
    double queue[SURVEY_MOST_FLOWS] = {0};
    for (size_t i = 0; i < log->count; i++) {
        size_t flow = survey_flow(i, log->flows);
        sent[flow]++;
        if (!isnan(log->packets[i].delay))
            queue[flow] = log->packets[i].delay - extent.least_delay;
        else if (queue[flow] < fmax(LEAST_QUEUE, result->most_queue / 2))
            result->lost_unqueued++;
        lost[flow] += isnan(log->packets[i].delay) != 0;
    }
    /* The flows above the mean against those below it. */
    double counts[2] = {0};
    double losses[2] = {0};
    double packets = 0;
    for (size_t flow = 0; flow < log->flows; flow++) {
        bool lossy = lost[flow] * result->sent > result->lost * sent[flow] / 3;
        counts[lossy]++;
        losses[lossy] += lost[flow];
        packets += lossy ? sent[flow] : 0;
    }
    bool uneven = counts[0] >= 2 && losses[1] / counts[1] >= LOSSY_FLOW_PACKETS &&
                  losses[0] / counts[0] < losses[1] / counts[1] / (2 * LOSSY_FLOW_PACKETS);
    result->lossy_flows = uneven ? counts[1] : NAN;
    result->lossy_flow_loss = uneven ? losses[1] / packets : NAN;
}

/* A queue that is still growing delivers over a longer time than was spent sending. */
static void add_late_part(const struct survey_log *log, struct survey_extent extent,
                          struct arrivals *result, double *delays)
{
    size_t first = log->count;
    for (size_t i = log->count; i-- > 0;) {
        if (isnan(log->packets[i].delay))
            continue;
        if (log->packets[i].sent < extent.last_sent - nanos_to_seconds(SURVEY_LATE_TIME))
            break;
        first = i;
    }
    size_t count = 0;
    double bytes = 0;
    double from = INFINITY;
    double until = -INFINITY;
    for (size_t i = first; i < log->count; i++) {
        const struct survey_packet *packet = &log->packets[i];
        if (isnan(packet->delay))
            continue;
        bytes += count ? size_of(log, i) : 0;
        delays[count++] = packet->delay - extent.least_delay;
        from = fmin(from, packet->sent + packet->delay);
        until = fmax(until, packet->sent + packet->delay);
    }
    result->late_bps = 8 * bytes / (until - from);
    result->late_loss = 1 - (double)count / (double)(log->count - first);
    result->late_queue = quantile(delays, count, 0.5);
}

static void add_bucket(const struct survey_log *log, struct survey_extent extent,
                       struct arrivals *result, struct bucket_event *events)
{
    double time = -INFINITY;
    /* A pause of a host delays packets too, but not for as long as the last part lasts. */
    double waiting = result->late_queue > LEAST_QUEUE ? result->late_queue / 2 : INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < log->count; i++) {
        const struct survey_packet *packet = &log->packets[i];
        bool lost = isnan(packet->delay);
        time = lost ? time : fmax(time, packet->sent + packet->delay);
        if (isfinite(time))
            events[count++] =
                (struct bucket_event){time, lost ? 0 : (float)size_of(log, i),
                                      lost || packet->delay - extent.least_delay > waiting};
    }
    struct token_bucket bucket = token_bucket_fit(events, count);
    bool found = bucket.found && bucket.rate_bps < MOST_BUCKET_SHARE * result->sent_bps;
    result->bucket_bps = found ? bucket.rate_bps : NAN;
    result->bucket_bytes = found ? bucket.bytes : NAN;
}

struct arrivals arrivals_summarise(const struct survey_log *log)
{
    struct arrivals result = {.sent = (double)log->count, .sent_bps = NAN};
    struct survey_extent extent = add_totals(log, &result);
    add_losses(log, extent, &result);
    result.late_bps = result.late_loss = result.late_queue = NAN;
    result.bucket_bps = result.bucket_bytes = NAN;
    double *delays = calloc(log->count + 1, sizeof *delays);
    struct bucket_event *events = calloc(log->count + 1, sizeof *events);
    if (delays && events) {
        add_late_part(log, extent, &result, delays);
        add_bucket(log, extent, &result, events);
    }
    free(delays);
    free(events);
    return result;
}
