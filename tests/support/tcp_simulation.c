#include "support/tcp_simulation.h"

#include "base/macros.h"
#include "model/path_model.h"

#include <check.h>
#include <stdlib.h>

#define STEP (250 * MICROSECOND)
#define SAMPLE_GAP (5 * MILLISECOND)
#define HEAD_START (10 * SECOND)

enum { IN_FLIGHT_MAX = 1 << 17, STREAMS_MAX = 128, FIRST_RECEIVE_WINDOW = 56, SECONDS_MAX = 64 };

struct sender {
    struct stack stack;
    double in_flight, pacing_credit;
    uint64_t sent, delivered, lost, recovery_end, round_end, congestion_events;
    nanos last_delivery, held;
    bool window_limited;
};

/* Acknowledgements and news of losses come back in the order of sending. */
struct packet {
    struct sender *sender;
    nanos sent_at, known_at, delivery_before;
    uint64_t number, delivered_before;
    bool lost;
};

struct world {
    const struct tcp_scenario *scenario;
    struct path_model path;
    struct sender senders[STREAMS_MAX + 1]; /* the competitor comes after the streams */
    struct packet packets[IN_FLIGHT_MAX];
    size_t head, tail;
    nanos now; /* the test begins at 0 */
    struct rounds rounds;
    struct policer_watch policer;
};

static void transmit(struct world *world, struct sender *sender)
{
    struct path_delivery delivery = path_model_send(&world->path, world->now, SIMULATED_PACKET);
    if (world->tail - world->head == IN_FLIGHT_MAX)
        ck_abort_msg("too many packets in flight");
    world->packets[world->tail++ % IN_FLIGHT_MAX] = (struct packet){
        .sender = sender,
        .sent_at = world->now,
        .known_at = delivery.count ? delivery.times[0] : world->now + world->scenario->path.delay,
        .delivery_before = sender->in_flight > 0 ? sender->last_delivery : world->now,
        .number = ++sender->sent,
        .delivered_before = sender->delivered,
        .lost = !delivery.count,
    };
    sender->in_flight++;
}

static double receive_window(const struct world *world, const struct sender *sender)
{
    const struct tcp_scenario *scenario = world->scenario;
    if (sender == &world->senders[scenario->streams])
        return INFINITY;
    double window = scenario->receive_window > 0 ? scenario->receive_window : INFINITY;
    return world->now < scenario->autotuning ? fmin(window, FIRST_RECEIVE_WINDOW) : window;
}

static void send_allowed(struct world *world, struct sender *sender)
{
    double window = receive_window(world, sender);
    sender->window_limited = sender->stack.window >= window;
    while (sender->in_flight + 1 <= fmin(window, sender->stack.window) &&
           (sender->stack.pacing == 0 || sender->pacing_credit >= 1)) {
        transmit(world, sender);
        sender->pacing_credit -= sender->stack.pacing > 0;
    }
}

static void learn_fate(struct world *world, const struct packet *packet)
{
    struct sender *sender = packet->sender;
    bool recovering = packet->number <= sender->recovery_end;
    sender->in_flight--;
    sender->lost += packet->lost;
    if (packet->lost && !recovering) {
        stack_congested(&sender->stack, nanos_to_seconds(world->now));
        sender->recovery_end = sender->sent;
        sender->congestion_events++;
    }
    if (packet->lost)
        return;
    sender->delivered++;
    sender->last_delivery = packet->known_at;
    const struct acknowledgement ack = {
        .now = nanos_to_seconds(world->now),
        .rtt = nanos_to_seconds(packet->known_at - packet->sent_at),
        .delivery_rate = (double)(sender->delivered - packet->delivered_before) /
                         nanos_to_seconds(packet->known_at - packet->delivery_before),
        .in_flight = sender->in_flight,
        .starts_round = packet->number > sender->round_end,
        .may_grow = !recovering && !sender->window_limited,
        .window_limited = sender->window_limited,
    };
    if (ack.starts_round)
        sender->round_end = sender->sent;
    stack_acknowledged(&sender->stack, &ack);
}

static bool is_stalled(const struct tcp_scenario *scenario, nanos now)
{
    return scenario->stall &&
           now % scenario->stall_every >= scenario->stall_every - scenario->stall;
}

static void step(struct world *world)
{
    const struct tcp_scenario *scenario = world->scenario;
    nanos end = world->now + STEP;
    for (; world->head < world->tail && !is_stalled(scenario, world->now); world->head++) {
        const struct packet packet = world->packets[world->head % IN_FLIGHT_MAX];
        if (packet.known_at > end)
            break;
        world->now = MAX(world->now, packet.known_at);
        learn_fate(world, &packet);
        send_allowed(world, packet.sender);
    }
    world->now = end;
    size_t first = end > 0 ? 0 : scenario->streams;
    for (size_t i = first; i < scenario->streams + scenario->competitor; i++) {
        struct sender *sender = &world->senders[i];
        double earned = sender->stack.pacing * nanos_to_seconds(STEP);
        sender->pacing_credit = fmin(sender->pacing_credit, 1) + earned;
        send_allowed(world, sender);
        sender->held += sender->window_limited ? STEP : 0;
    }
}

static bool take_sample(struct world *world)
{
    const size_t streams = world->scenario->streams;
    struct flow_sample sample = {.time = world->now, .min_rtt = NEVER};
    uint64_t lost = 0;
    for (size_t i = 0; i < streams; i++) {
        const struct sender *sender = &world->senders[i];
        sample.delivered += sender->delivered * SIMULATED_MSS;
        lost += sender->lost;
        sample.congestion_events += sender->congestion_events;
        sample.held += sender->held / (nanos)streams;
        sample.rtt += nanos_from_seconds(sender->stack.rtt) / (nanos)streams;
        sample.min_rtt = MIN(sample.min_rtt, nanos_from_seconds(sender->stack.min_rtt));
    }
    policer_watch_add(&world->policer, &sample, lost);
    return rounds_add(&world->rounds, &sample);
}

/* The handshake gives each stream its first RTT. */
static void shake_hands(struct world *world, struct sender *sender, enum stack_kind kind)
{
    struct path_delivery delivery;
    struct path_model path = world->path;
    do {
        delivery = path_model_send(&path, world->now, 60);
        world->now += delivery.count ? 0 : STEP;
    } while (!delivery.count);
    double rtt = nanos_to_seconds(delivery.times[0] - world->now);
    double early_exit = world->scenario->early_exit;
    sender->stack = (struct stack){.kind = kind,
                                   .window = 10,
                                   .threshold = INFINITY,
                                   .min_rtt = rtt,
                                   .rtt = rtt,
                                   .early_exit = early_exit > 0 ? early_exit : INFINITY};
}

static struct world *world_new(const struct tcp_scenario *scenario)
{
    struct world *world = calloc(1, sizeof *world);
    ck_assert_ptr_nonnull(world);
    world->scenario = scenario;
    world->now = scenario->competitor ? -HEAD_START : 0;
    path_model_init(&world->path, &scenario->path, world->now);
    shake_hands(world, &world->senders[scenario->streams], STACK_CUBIC);
    while (world->now < 0)
        step(world);
    for (size_t i = 0; i < scenario->streams; i++)
        shake_hands(world, &world->senders[i], scenario->stack);
    return world;
}

static void end_quick_test(const struct world *world, size_t start, struct tcp_outcome *outcome)
{
    outcome->quick_s = nanos_to_seconds(world->now);
    outcome->quick_bps = rate_between(&world->rounds.at[start], &world->rounds.open);
    for (size_t i = 0; i < world->scenario->streams; i++)
        outcome->quick_bytes += (double)world->senders[i].sent * SIMULATED_PACKET;
}

static void end_long_test(const struct world *world, size_t ramp, const uint64_t *delivered_by,
                          struct tcp_outcome *outcome)
{
    const struct tcp_round *from = &world->rounds.at[ramp];
    outcome->long_bps = rate_between(from, &world->rounds.open);
    double squares = 0, seconds = 0;
    for (nanos second = from->end.time / SECOND + 1; second < world->now / SECOND; second++) {
        double bps = 8 * (double)(delivered_by[second + 1] - delivered_by[second]);
        squares += pow(bps - outcome->long_bps, 2);
        seconds++;
    }
    outcome->long_spread_bps = sqrt(squares / seconds);
}

struct tcp_outcome simulate_tcp(const struct tcp_scenario *scenario)
{
    struct world *world = world_new(scenario);
    const struct rounds *rounds = &world->rounds;
    const struct flow_traits traits = {scenario->streams, SIMULATED_MSS,
                                       scenario->stack == STACK_BBR};
    struct tcp_outcome outcome = {0};
    uint64_t delivered_by[SECONDS_MAX] = {0};
    while (outcome.quick_s == 0 || world->now < scenario->long_test) {
        step(world);
        if (world->now % SAMPLE_GAP && world->now < rounds->due)
            continue;
        bool ended_round = take_sample(world);
        delivered_by[(world->now + SECOND - 1) / SECOND] = rounds->open.end.delivered;
        if (outcome.quick_s > 0 || !ended_round)
            continue;
        struct plateau plateau = plateau_find(rounds, &traits);
        outcome.kind = plateau.kind;
        if (plateau.kind != PLATEAU_NONE)
            end_quick_test(world, plateau.start, &outcome);
        else if (world->now >= plateau_patience(scenario->path.delay))
            end_quick_test(world, ramp_end(rounds, &traits), &outcome);
    }
    end_long_test(world, ramp_end(rounds, &traits), delivered_by, &outcome);
    outcome.policer =
        policer_watch_find(&world->policer, SIMULATED_MSS, SIMULATED_PACKET - SIMULATED_MSS);
    free(world);
    return outcome;
}
