#include "simulation/abw_run.h"

#include "base/macros.h"
#include "model/path_model.h"

#include <stdlib.h>

struct pauses {
    nanos start, end; /* of the current or the next one */
};

struct simulation {
    const struct host_spec *hosts;
    struct path_model path;
    struct on_off_sources sources;
    struct random random;
    nanos now;
    nanos sender_offset, receiver_offset;
    struct pauses sender, virtual_switch, receiver;
    nanos last_arrival;
    nanos receiver_free; /* when it can stamp the next packet, after being late */
    struct train_plan plan;
    struct train_samples samples;
};

static nanos jitter(struct simulation *sim)
{
    return llround(random_exponential(&sim->random, (double)sim->hosts->stamp_jitter));
}

/* When something that is due at `time` gets done. */
static nanos after_pause(struct simulation *sim, struct pauses *pauses, nanos time)
{
    const struct host_spec *hosts = sim->hosts;
    if (!hosts->pause)
        return time;
    while (pauses->end <= time) {
        double running = (double)hosts->pause / hosts->pause_share;
        pauses->start = pauses->end + llround(random_exponential(&sim->random, running));
        pauses->end =
            pauses->start + llround(random_exponential(&sim->random, (double)hosts->pause));
    }
    return time >= pauses->start ? pauses->end : time;
}

static nanos stamp_arrival(struct simulation *sim, nanos arrival)
{
    nanos stamped = after_pause(sim, &sim->receiver, arrival);
    if (arrival - sim->last_arrival > MILLISECOND)
        stamped += sim->hosts->slow_start +
                   llround((double)sim->hosts->cold_start * 2 * random_uniform(&sim->random));
    if (sim->hosts->wake_time && arrival > sim->receiver_free)
        stamped +=
            llround((double)sim->hosts->wake_time * (0.3 + random_exponential(&sim->random, 0.7)));
    if (arrival >= sim->last_arrival)
        stamped = MAX(stamped, sim->receiver_free);
    sim->last_arrival = MAX(arrival, sim->last_arrival);
    if (stamped > arrival)
        sim->receiver_free = stamped + sim->hosts->send_cost / 2;
    return stamped + llround((double)stamped * sim->hosts->skew) + sim->receiver_offset;
}

static struct packet_times send_packet(struct simulation *sim, size_t size)
{
    struct packet_times times = {sim->now + sim->sender_offset, NO_TIME};
    nanos entry = after_pause(sim, &sim->virtual_switch, sim->now);
    struct hop *hops = sim->path.hops;
    double past_first_hop = fmax(nanos_to_seconds(entry), hops[0].drained_at) +
                            8 * (double)size / hops[0].spec.rate_bps;
    sources_feed(&sim->sources, &hops[1], past_first_hop);
    struct path_delivery delivery = path_model_send(&sim->path, entry, size);
    if (delivery.count)
        times.arrived = stamp_arrival(sim, delivery.times[0]);
    sim->now += sim->hosts->send_cost + jitter(sim) / 4;
    return times;
}

static void step_a_clock(struct simulation *sim)
{
    nanos *offset = random_next(&sim->random) % 2 ? &sim->sender_offset : &sim->receiver_offset;
    *offset += random_next(&sim->random) % 2 ? sim->hosts->clock_step : -sim->hosts->clock_step;
}

/* Jitter delays a stamp, but not past the next packet's. */
static void add_jitter(struct simulation *sim, struct packet_times *times, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (times[i].arrived == NO_TIME)
            continue;
        nanos room = NEVER;
        if (i + 1 < count && times[i + 1].arrived >= times[i].arrived)
            room = (times[i + 1].arrived - times[i].arrived) / 2;
        nanos error = jitter(sim);
        times[i].arrived += MIN(error, room);
    }
}

static void run_round(struct simulation *sim, const struct round *round)
{
    struct packet_times times[ROUND_MAX_PACKETS];
    size_t sent = 0;
    size_t step_at = random_next(&sim->random) % (3 * round_packets(round));
    for (size_t i = 0; i < round->count; i++) {
        const struct train *train = &round->trains[i];
        nanos due = sim->now + train->pause;
        for (size_t k = 0; k < train->count; k++, sent++) {
            if (sent == step_at)
                step_a_clock(sim);
            sim->now = after_pause(sim, &sim->sender, MAX(sim->now, due));
            due = train_next_due(train, due, sim->now);
            times[sent] = send_packet(sim, train->size);
        }
    }
    add_jitter(sim, times, sent);
    samples_add(&sim->samples, round, times);
    sim->now = MAX(sim->now + sim->path.spec.delay, sim->last_arrival) + sim->path.spec.delay;
}

struct abw_outcome abw_simulate(const struct abw_scenario *scenario)
{
    struct simulation *sim = calloc(1, sizeof *sim);
    if (!sim)
        abort();
    sim->hosts = &scenario->hosts;
    sim->random.state = ~scenario->path.seed;
    sim->receiver_offset = 12345 * SECOND;
    struct path_spec path = scenario->path;
    if (scenario->sources.count) {
        struct hop_spec *shared = &path.hops[1];
        sources_init(&sim->sources, &scenario->sources, shared->rate_bps * shared->cross.load,
                     path.seed + 1);
        shared->cross.load = 0;
    }
    path_model_init(&sim->path, &path, 0);

    struct plan_limits limits = scenario->limits;
    limits.rtt = 2 * scenario->path.delay;
    train_plan_init(&sim->plan, &limits, random_next(&sim->random));
    while (train_plan_next(&sim->plan, &sim->samples))
        run_round(sim, &sim->plan.round);

    struct abw_outcome outcome = {
        .bandwidth = sim->plan.analysis.bandwidth,
        .bytes = sim->samples.bytes,
        .packets = sim->samples.packet_count,
        .packet_size = samples_packet_size(&sim->samples),
        .seconds = nanos_to_seconds(sim->now),
    };
    free(sim);
    return outcome;
}
