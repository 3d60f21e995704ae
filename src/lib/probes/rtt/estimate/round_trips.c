#include "probes/rtt/estimate/round_trips.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <stdlib.h>

bool round_trips_init(struct round_trips *trips, size_t capacity)
{
    *trips = (struct round_trips){.replies = calloc(capacity, sizeof *trips->replies),
                                  .scratch = calloc(capacity, sizeof *trips->scratch)};
    return trips->replies && trips->scratch;
}

void round_trips_free(struct round_trips *trips)
{
    free(trips->replies);
    free(trips->scratch);
}

void round_trips_add(struct round_trips *trips, size_t request, struct round_trip reply)
{
    if (trips->replies[request].rtt) {
        trips->duplicated++;
        return;
    }
    reply.rtt = MAX(reply.rtt, 1);
    trips->replies[request] = reply;
    trips->received++;
    trips->reordered += request < trips->answered_below;
    trips->answered_below = MAX(trips->answered_below, request + 1);
    trips->longest = MAX(trips->longest, reply.rtt);
    trips->shortest = trips->shortest ? MIN(trips->shortest, reply.rtt) : reply.rtt;
}

void round_trips_add_handshake(struct round_trips *trips, size_t request, nanos rtt)
{
    if (trips->received && rtt >= trips->shortest + HANDSHAKE_SPREAD)
        return;
    round_trips_add(trips, request, (struct round_trip){.rtt = rtt});
    nanos limit = trips->shortest + HANDSHAKE_SPREAD;
    if (trips->longest < limit)
        return;
    trips->longest = 0;
    for (size_t i = 0; i < trips->answered_below; i++) {
        nanos *each = &trips->replies[i].rtt;
        trips->received -= *each >= limit;
        *each = *each >= limit ? 0 : *each;
        trips->longest = MAX(trips->longest, *each);
    }
}

static void find_delays(struct round_trips *trips, struct round_trip_figures *figures)
{
    double *seconds = trips->scratch;
    size_t count = 0;
    double sum = 0;
    double changes = 0;
    for (size_t i = 0; i < trips->answered_below; i++) {
        if (!trips->replies[i].rtt)
            continue;
        seconds[count] = nanos_to_seconds(trips->replies[i].rtt);
        sum += seconds[count];
        changes += count ? fabs(seconds[count] - seconds[count - 1]) : 0;
        count++;
    }
    figures->mean = count ? sum / (double)count : NAN;
    figures->jitter = count > 1 ? changes / (double)(count - 1) : NAN;
    figures->min = quantile(seconds, count, 0);
    figures->median = quantile(seconds, count, 0.5);
    figures->p95 = quantile(seconds, count, 0.95);
    figures->max = quantile(seconds, count, 1);
}

static double one_way_jitter(const struct round_trips *trips, size_t way)
{
    const struct round_trip *previous = NULL;
    double changes = 0;
    size_t count = 0;
    for (size_t i = 0; i < trips->answered_below; i++) {
        const struct round_trip *reply = &trips->replies[i];
        if (!reply->has_one_way)
            continue;
        if (previous) {
            double change =
                fabs((double)nanos_between(previous->one_way[way], reply->one_way[way]));
            /* No path changes by more than a whole round trip: that is a step of a clock. */
            bool is_real = change <= (double)MAX(previous->rtt, reply->rtt);
            changes += is_real ? change : 0;
            count += is_real;
        }
        previous = reply;
    }
    return count ? changes / (double)count / (double)SECOND : NAN;
}

static void split_loss(const struct round_trips *trips, bool surely_counts,
                       struct round_trip_figures *figures)
{
    uint64_t reflected = 0;
    bool counts = surely_counts;
    for (size_t i = 0; i < trips->answered_below; i++) {
        const struct round_trip *reply = &trips->replies[i];
        reflected = MAX(reflected, reply->reflected);
        counts |= reply->rtt && reply->reflected != i + 1;
    }
    if (trips->received == trips->answered_below) {
        figures->has_split = reflected > 0;
        return;
    }
    /* A duplicated request is counted twice and hides a lost one. A count out of range is shared
     * with other senders. */
    if (!counts || trips->duplicated || reflected < trips->received ||
        reflected > trips->answered_below)
        return;
    figures->has_split = true;
    figures->lost_out = trips->answered_below - (size_t)reflected;
    figures->lost_back = (size_t)reflected - trips->received;
}

struct round_trip_figures round_trips_figures(struct round_trips *trips, bool surely_counts)
{
    struct round_trip_figures figures = {
        .one_way_jitter = {one_way_jitter(trips, 0), one_way_jitter(trips, 1)}};
    find_delays(trips, &figures);
    split_loss(trips, surely_counts, &figures);
    return figures;
}
