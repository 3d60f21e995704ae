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
    nanos longest_delay;
    struct train_plan plan;
    struct train_samples samples;
    /* Of the round in hand. */
    struct path_delivery deliveries[ROUND_MAX_PACKETS];
    struct packet_times times[ROUND_MAX_PACKETS];
    nanos entries[ROUND_MAX_PACKETS];
};

static nanos jitter(struct simulation *sim)
{
    return llround(random_exponential(&sim->random, (double)sim->hosts->timestamp_jitter));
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
    if (stamped > arrival || sim->hosts->receive_cost)
        sim->receiver_free = stamped + (sim->hosts->receive_cost ? sim->hosts->receive_cost
                                                                 : sim->hosts->send_cost / 2);
    return stamped + llround((double)stamped * sim->hosts->skew);
}

static void send_packet(struct simulation *sim, size_t size, size_t index)
{
    sim->times[index] = (struct packet_times){sim->now, NO_TIME};
    nanos entry = sim->entries[index] = after_pause(sim, &sim->virtual_switch, sim->now);
    struct hop *hops = sim->path.hops;
    double past_first_hop = fmax(nanos_to_seconds(entry), hops[0].drained_at) +
                            8 * (double)size / hops[0].spec.rate_bps;
    sources_feed(&sim->sources, &hops[1], past_first_hop);
    path_model_offer(&sim->path, entry, size, &sim->deliveries[index]);
}

static void send_round(struct simulation *sim, const struct train_round *round)
{
    size_t sent = 0;
    for (const struct train *train = round->trains; train < round->trains + round->count; train++) {
        nanos due = sim->now + MAX(train->pause, MILLISECOND);
        for (size_t k = 0, burst = 0; k < train->count; k += burst) {
            sim->now = after_pause(sim, &sim->sender, MAX(sim->now, due));
            due = train_next_due(train, due, sim->now);
            burst = MIN(train->burst, train->count - k);
            for (size_t i = 0; i < burst; i++)
                send_packet(sim, train->size, sent++);
            sim->now += sim->hosts->send_cost + sim->hosts->segment_cost * (nanos)(burst - 1) +
                        jitter(sim) / 4;
        }
    }
    path_model_flush(&sim->path);
}

/* With UDP_GRO the packets of one batch share the first one's timestamp, up to 64 KB of them. */
static void receive_train(struct simulation *sim, struct train *train, size_t first, bool coalesces)
{
    nanos batch_gap = MAX(sim->path.spec.batch_gap, sim->hosts->receive_cost);
    nanos previous = NO_TIME;
    nanos shared = 0;
    size_t merged = 0;
    for (size_t i = first; i < first + train->count; i++) {
        if (!sim->deliveries[i].count)
            continue;
        nanos arrival = sim->deliveries[i].times[0];
        sim->longest_delay = MAX(sim->longest_delay, arrival - sim->entries[i]);
        nanos stamp = stamp_arrival(sim, arrival);
        bool joins = coalesces && sim->path.spec.batch && previous != NO_TIME &&
                     stamp - previous <= batch_gap + 1 && merged < burst_limit(train->size);
        merged = joins ? merged + 1 : 1;
        shared = joins ? shared : stamp;
        previous = stamp;
        if (sim->hosts->socket_bytes && (i - first) * train->size > sim->hosts->socket_bytes)
            train->socket_dropped = true;
        else
            sim->times[i].arrived = shared;
    }
}

static void step_a_clock(struct simulation *sim)
{
    nanos *offset = random_next(&sim->random) % 2 ? &sim->sender_offset : &sim->receiver_offset;
    *offset += random_next(&sim->random) % 2 ? sim->hosts->clock_step : -sim->hosts->clock_step;
}

/* Jitter delays a timestamp, but not past the next one. */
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

static void run_round(struct simulation *sim, struct train_round round)
{
    send_round(sim, &round);
    size_t count = 0;
    for (size_t i = 0; i < round.count; count += round.trains[i++].count)
        receive_train(sim, &round.trains[i], count, round_has_bursts(&round));
    add_jitter(sim, sim->times, count);
    size_t step_at = random_next(&sim->random) % (3 * count + 1);
    for (size_t i = 0; i < count; i++) {
        if (i == step_at)
            step_a_clock(sim);
        sim->times[i].sent += sim->sender_offset;
        if (sim->times[i].arrived != NO_TIME)
            sim->times[i].arrived += sim->receiver_offset;
    }
    samples_add(&sim->samples, &round, sim->times);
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
        run_round(sim, sim->plan.round);

    struct abw_outcome outcome = {
        .bandwidth = sim->plan.analysis.bandwidth,
        .true_capacity = path_capacity_bps(&scenario->path),
        .true_available = path_available_bps(&scenario->path),
        .bytes = sim->samples.bytes,
        .packets = sim->samples.packet_count,
        .packet_size = sim->samples.packet_size,
        .seconds = nanos_to_seconds(sim->now),
        .longest_queue = nanos_to_seconds(sim->longest_delay - path.delay),
    };
    for (size_t i = 0; i < path.hop_count; i++)
        if (path.hops[i].grants.vary > 0 || path.hops[i].grants.recording)
            outcome.true_capacity = outcome.true_available =
                path_model_available_bps(&sim->path, 0, sim->now);
    /* With heavy tails, a few seconds can lie far from the long-run mean, which no probe sees. */
    sources_feed(&sim->sources, &sim->path.hops[1], outcome.seconds);
    if (scenario->sources.count)
        outcome.true_available =
            fmax(0, outcome.true_capacity - sim->sources.bits / outcome.seconds);
    free(sim);
    return outcome;
}
