#include "model/path_model.h"

#include "base/macros.h"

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

void path_model_advance(struct path_model *path, nanos now)
{
    for (size_t i = 0; i < path->spec.hop_count; i++)
        hop_advance(&path->hops[i], nanos_to_seconds(now - path->origin));
}

static bool happens(struct path_model *path, double probability)
{
    return probability > 0 && random_uniform(&path->random) < probability;
}

/* Returns NEVER if a queue was full. */
static nanos cross_hops(struct path_model *path, nanos now, size_t length)
{
    double time = nanos_to_seconds(now - path->origin);
    for (size_t i = 0; i < path->spec.hop_count; i++) {
        time = hop_forward(&path->hops[i], time, length);
        if (isnan(time))
            return NEVER;
    }
    return path->origin + nanos_from_seconds(time);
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
    path->last_delivery = MAX(path->batch_end, path->last_delivery + path->spec.batch_gap);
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

struct path_delivery path_model_send(struct path_model *path, nanos now, size_t length)
{
    path->counters.packets++;
    path->counters.bytes += length;
    if (path->spec.mtu && length > path->spec.mtu)
        return drop(&path->counters.too_big);
    if (happens(path, path->spec.loss))
        return drop(&path->counters.lost);
    nanos departure = cross_hops(path, now, length);
    if (departure == NEVER)
        return drop(&path->counters.overflowed);
    return deliver(path, coalesce(path, propagate(path, departure)), length);
}
