#include "probes/abw/estimate/curve.h"

#include <string.h>

struct curve_walk curve_walk(const struct train_samples *samples, unsigned kinds)
{
    return (struct curve_walk){.samples = samples, .kinds = kinds, .minimum_delay = INFINITY};
}

/* Keeps the points that no later one follows sooner than `least_gap` a packet and `margin`. */
static void keep_punctual(struct curve *curve, double least_gap, double margin)
{
    size_t first = curve->count;
    double earliest = INFINITY;
    for (size_t i = curve->count; i-- > 0;) {
        double lateness = curve->points[i].arrived - least_gap * curve->points[i].delivered;
        if (lateness + margin <= earliest) {
            earliest = lateness;
            curve->points[--first] = curve->points[i];
        }
    }
    curve->count -= first;
    memmove(curve->points, curve->points + first, curve->count * sizeof *curve->points);
}

void curve_keep_steps(struct curve *curve, double mean_gap)
{
    /* A stall can make the mean gap longer than any within a step. */
    keep_punctual(curve, fmin(mean_gap, LONGEST_COALESCING) / MOST_STRETCH, TIMESTAMP_NOISE);
}

static void read_train(const struct train_samples *samples, size_t index, struct curve *curve)
{
    const struct packet_times *packets = &samples->packets[samples->first_packet[index]];
    const struct train *train = &samples->trains[index];
    curve->train = train;
    curve->count = 0;
    size_t k = 0;
    for (; k < train->count; k++) {
        if (packets[k].arrived == NO_TIME) {
            /* From here on, our own socket's drops cannot be told from the path's. */
            if (train->socket_dropped)
                break;
            continue;
        }
        /* Spreading a paced burst over its period leaves the rate as it is, and the curve even. */
        nanos sent = packets[k].sent + train->gap * (nanos)(k % train->burst);
        struct point *point = &curve->points[curve->count];
        *point = (struct point){
            .sent = nanos_to_seconds(sent - samples->origin.sent),
            .arrived = nanos_to_seconds(packets[k].arrived - samples->origin.arrived),
            .next_sent = INFINITY,
            .position = (uint32_t)k,
            .delivered = (uint32_t)curve->count,
        };
        if (curve->count++ > 0)
            point[-1].next_sent = point->sent;
    }
    curve->lost = k - curve->count;
    keep_punctual(curve, 0, 0);
}

static void follow_minimum_delay(struct curve_walk *walk, struct curve *curve)
{
    walk->minimum_delay += LARGEST_SKEW * fabs(curve->points[0].sent - walk->minimum_at);
    walk->minimum_at = curve->points[0].sent;
    for (size_t i = 0; i < curve->count; i++)
        walk->minimum_delay = fmin(walk->minimum_delay, point_delay(&curve->points[i]));
    curve->minimum_delay = walk->minimum_delay;
}

bool curve_next(struct curve_walk *walk, struct curve *curve)
{
    const struct train_samples *samples = walk->samples;
    while (walk->next < samples->train_count) {
        const struct train *train = &samples->trains[walk->next++];
        bool outgrown = KIND(train->kind) & FULL_SIZED_KINDS && train->size != samples->packet_size;
        if (!(KIND(train->kind) & walk->kinds) || outgrown ||
            (samples->bursts_held && train->burst > 1))
            continue;
        read_train(samples, walk->next - 1, curve);
        if (curve->count >= 2) {
            follow_minimum_delay(walk, curve);
            return true;
        }
    }
    return false;
}
