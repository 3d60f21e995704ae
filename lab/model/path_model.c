#include "model/path_model.h"

#include "base/macros.h"

#include <assert.h>

void path_model_init(struct path_model *path, const struct path_spec *spec, nanos now)
{
    *path = (struct path_model){
        .spec = *spec,
        .random = {spec->seed},
        .origin = now,
        .last_arrival = now,
        .batch_end = now - 1,
        .last_delivery = now,
    };
    for (size_t i = 0; i < spec->hop_count; i++)
        hop_init(&path->hops[i], &spec->hops[i], random_next(&path->random), 0);
}

static bool happens(struct path_model *path, double probability)
{
    return probability > 0 && random_uniform(&path->random) < probability;
}

static nanos propagate(struct path_model *path, nanos departure)
{
    nanos arrival = departure + path->spec.delay;
    if (path->spec.jitter)
        arrival += llround(random_exponential(&path->random, (double)path->spec.jitter));
    path->last_arrival = MAX(path->last_arrival, arrival);
    return path->last_arrival;
}

/* As a network card does: the first arrival starts a timer, and the interrupt delivers all. */
static nanos coalesce(struct path_model *path, nanos arrival)
{
    if (!path->spec.batch)
        return arrival;
    if (arrival > path->batch_end)
        path->batch_end = arrival + path->spec.batch;
    nanos gap = path->spec.offload ? 0 : path->spec.batch_gap;
    path->last_delivery = MAX(path->batch_end, path->last_delivery + gap);
    return path->last_delivery;
}

static struct path_delivery deliver(struct path_model *path, nanos time, size_t length)
{
    if (happens(path, path->spec.reorder)) {
        path->counters.reordered++;
        time += path->spec.reorder_by;
    }
    struct path_delivery delivery = {.count = 1, .times = {time}};
    if (happens(path, path->spec.duplicate)) {
        path->counters.duplicated++;
        delivery.times[delivery.count++] = time + MICROSECOND;
    }
    path->counters.delivered_packets += delivery.count;
    path->counters.delivered_bytes += delivery.count * length;
    return delivery;
}

static struct path_delivery drop(uint64_t *counter)
{
    ++*counter;
    return (struct path_delivery){0};
}

static struct path_delivery leave_last_hop(struct path_model *path, double time, size_t length)
{
    if (isnan(time))
        return drop(&path->counters.overflowed);
    nanos departure = path->origin + nanos_from_seconds(time);
    return deliver(path, coalesce(path, propagate(path, departure)), length);
}

/* Once their aggregate has closed, takes the pending packets over the rest of the path. */
static void settle(struct path_model *path)
{
    struct hop *radio = &path->hops[path->wifi_hop];
    if (!path->pending_count || radio->wifi.watched)
        return;
    for (size_t k = 0; k < path->pending_count; k++) {
        size_t length = path->pending[k].length;
        double time = hop_hand_on(radio, radio->wifi.watched_end, length);
        for (size_t i = path->wifi_hop + 1; i < path->spec.hop_count && !isnan(time); i++)
            time = hop_forward(&path->hops[i], time, length);
        *path->pending[k].delivery = leave_last_hop(path, time, length);
    }
    path->pending_count = 0;
}

static struct path_delivery cross_hops(struct path_model *path, nanos now, size_t length,
                                       struct path_delivery *later)
{
    double time = nanos_to_seconds(now - path->origin);
    for (size_t i = 0; i < path->spec.hop_count && !isnan(time); i++) {
        time = hop_forward(&path->hops[i], time, length);
        settle(path);
        if (isinf(time)) {
            path->wifi_hop = i;
            path->hops[i].wifi.watched = true;
            path->pending[path->pending_count].delivery = later;
            path->pending[path->pending_count++].length = length;
            return (struct path_delivery){.pending = true};
        }
    }
    return leave_last_hop(path, time, length);
}

void path_model_offer(struct path_model *path, nanos now, size_t length,
                      struct path_delivery *delivery)
{
    path->counters.packets++;
    path->counters.bytes += length;
    if (path->spec.mtu && length > path->spec.mtu)
        *delivery = drop(&path->counters.too_big);
    else if (happens(path, path->spec.loss))
        *delivery = drop(&path->counters.lost);
    else
        *delivery = cross_hops(path, now, length, delivery);
}

struct path_delivery path_model_send(struct path_model *path, nanos now, size_t length)
{
    struct path_delivery delivery;
    path_model_offer(path, now, length, &delivery);
    assert(!delivery.pending);
    path_model_flush(path); /* without assertions, too, no pointer to `delivery` may stay */
    return delivery;
}

void path_model_advance(struct path_model *path, nanos now)
{
    for (size_t i = 0; i < path->spec.hop_count; i++) {
        hop_advance(&path->hops[i], nanos_to_seconds(now - path->origin));
        settle(path);
    }
}

nanos path_model_settles_at(const struct path_model *path)
{
    if (!path->pending_count)
        return NEVER;
    return path->origin + nanos_from_seconds(path->hops[path->wifi_hop].wifi.start) + 1;
}

void path_model_flush(struct path_model *path)
{
    if (!path->pending_count)
        return;
    struct hop *radio = &path->hops[path->wifi_hop];
    hop_advance(radio, nextafter(radio->wifi.start, INFINITY));
    settle(path);
}

double path_model_carriable_bytes(const struct path_model *path, size_t hop, nanos from, nanos to)
{
    const struct hop *link = &path->hops[hop];
    if (link->spec.link != LINK_GRANTS)
        return hop_capacity_bps(&link->spec) * nanos_to_seconds(to - from) / 8;
    return grants_bytes_between(&link->grants, &link->spec, nanos_to_seconds(from - path->origin),
                                nanos_to_seconds(to - path->origin));
}

double path_model_available_bps(const struct path_model *path, nanos from, nanos to)
{
    double least = INFINITY;
    for (size_t i = 0; i < path->spec.hop_count; i++) {
        const struct hop_spec *hop = &path->hops[i].spec;
        double bps =
            8 * path_model_carriable_bytes(path, i, from, to) / nanos_to_seconds(to - from);
        least = fmin(least, bps - hop_load(hop) * hop_capacity_bps(hop));
    }
    return fmax(least, 0);
}
