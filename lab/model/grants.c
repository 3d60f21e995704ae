#include "model/grants.h"

/* Box and Muller's transform. */
static double standard_normal(struct random *random)
{
    double radius = sqrt(random_exponential(random, 2));
    return radius * cos(2 * M_PI * random_uniform(random));
}

static void plan_stall(struct grant *grant, const struct grant_spec *spec)
{
    double gap = random_exponential(&grant->random, nanos_to_seconds(spec->stall_gap));
    grant->stall_start = grant->stall_end + gap;
    grant->stall_end = grant->stall_start + nanos_to_seconds(spec->stall);
}

/* The exponential of a first-order autoregressive process, scaled to a mean of 1. */
static double next_factor(struct grant *grant, const struct grant_spec *spec)
{
    if (spec->vary == 0)
        return 1;
    double kept = exp(-(double)spec->period / (double)spec->vary_time);
    grant->level = kept * grant->level + sqrt(1 - kept * kept) * standard_normal(&grant->random);
    return exp(spec->vary * grant->level - spec->vary * spec->vary / 2);
}

static double next_seeded(struct grant *grant, const struct hop_spec *hop)
{
    double period = nanos_to_seconds(hop->grants.period);
    grant->time = grant->phase + (double)grant->index * period;
    while (hop->grants.stall && grant->stall_end <= grant->time)
        plan_stall(grant, &hop->grants);
    double bytes = next_factor(grant, &hop->grants) * hop->rate_bps * period / 8;
    return hop->grants.stall && grant->time >= grant->stall_start ? 0 : bytes;
}

static double next_recorded(struct grant *grant, const struct recording *recording)
{
    size_t repeats = (size_t)grant->index / recording->count;
    size_t line = (size_t)grant->index % recording->count;
    grant->time = grant->phase + (double)repeats * recording_seconds(recording) +
                  recording->milliseconds[line] / 1e3;
    return RECORDING_LINE_BYTES;
}

static void next_grant(struct grant *grant, const struct hop_spec *spec)
{
    const struct recording *recording = spec->grants.recording;
    grant->bytes_before = grant->bytes_through;
    grant->bytes_through += recording ? next_recorded(grant, recording) : next_seeded(grant, spec);
    grant->index++;
}

static void move_to(struct grant *grant, const struct hop_spec *spec, double time)
{
    while (grant->time < time)
        next_grant(grant, spec);
}

void grants_init(struct grant_queue *queue, const struct hop_spec *spec, uint64_t seed,
                 double start)
{
    struct grant first = {.time = -INFINITY, .stall_end = start, .random = {seed}};
    if (spec->grants.recording) {
        double length = recording_seconds(spec->grants.recording);
        double offset = nanos_to_seconds(spec->grants.recording_start);
        first.phase = (ceil((start + offset) / length) - 1) * length - offset;
    } else {
        first.phase = start + random_uniform(&first.random) * nanos_to_seconds(spec->grants.period);
        first.level = standard_normal(&first.random);
    }
    move_to(&first, spec, start);
    *queue = (struct grant_queue){.first = first, .current = first, .last = first};
}

double grants_enqueue(struct grant_queue *queue, const struct hop_spec *spec, double arrival,
                      size_t length)
{
    move_to(&queue->current, spec, arrival);
    double backlog = fmax(queue->booked - queue->current.bytes_before, 0);
    if (8 * backlog > nanos_to_seconds(spec->queue) * grants_mean_bps(spec))
        return NAN;
    queue->booked = queue->current.bytes_before + backlog + (double)length;
    if (queue->last.index < queue->current.index)
        queue->last = queue->current;
    while (queue->last.bytes_through < queue->booked)
        next_grant(&queue->last, spec);
    return queue->last.time;
}

double grants_bytes_between(const struct grant_queue *queue, const struct hop_spec *spec,
                            double from, double to)
{
    struct grant grant = queue->first;
    move_to(&grant, spec, from);
    double before = grant.bytes_before;
    move_to(&grant, spec, to);
    return grant.bytes_before - before;
}

double grants_mean_bps(const struct hop_spec *spec)
{
    const struct grant_spec *grants = &spec->grants;
    return spec->rate_bps * (double)grants->stall_gap / (double)(grants->stall_gap + grants->stall);
}
