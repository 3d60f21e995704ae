/* The numbers here share out time and traffic. They change how exact the figures are, and the
 * stated range follows by itself, so none of them is a claim about the path. */
#include "probes/abw/estimate/rounds.h"

#include "base/macros.h"

enum {
    FIRST_TRAIN = 8, /* 100 ms of queue at 1 Mbit/s */
    RAMP_FACTOR = 4,
    GAP_TRAIN = 5, /* packets: a queue grows little under so few */
    GAP_TRAINS = 12,
    LIGHT_GAP_TRAIN = 4,   /* --pairs: two pairs end to end, which gives three gaps... */
    LIGHT_PACED_TRAIN = 8, /* ...and four, which gives seven */
    SHORTEST_TRAIN = 10,
    LOAD_ROUNDS = 4, /* in which the budget is spent */
    MOST_TRAINS = 8, /* paced, in a round */
    RATE_STEPS = 16,
    BUCKET_TRAIN = 216, /* outlasts a bucket of 256 KB at up to a fifth of the train's rate */
    SMALL_PACKET = 400, /* bytes: several fit the smallest bucket, which holds one large packet */
    SMALL_TRAIN = 16,
    SMALL_TRAINS = 4,
    SPARSE_TRAIN = 96,
    SHORTEST_SPARSE_TRAIN = 24,
    SPARSE_SPACING = 4, /* packet times, in which the queue that one packet found mostly goes */
    BACKLOG_TRAINS = 12,
};

/* Seconds. */
static const double QUEUE_TARGET = 0.06; /* leaves room under 100 ms for a link that slows down */
static const double LONGEST_TRAIN = 0.25;
static const double TRAIN_SPACING = 0.008; /* each train then meets other cross traffic */
static const double SPARSE_GAP = 0.0011;
static const double LONGEST_SPARSE_TRAIN = 0.3;
static const double VARYING_ROUND = 0.3; /* the paced trains of a load that varies spread so far */
static const double LIGHT_ROUND = 0.6;
static const double BACKLOG_SPAN = 2; /* the trains of a varying link spread over this */
static const double LONGEST_REFILL = 1;
static const double SHORTEST_SINGLE_GAP = (double)PLAN_SHORTEST_SINGLE_GAP / SECOND;
static const double BURST_PERIOD = 35e-6;

/* Times what is available: fast enough to keep a backlog, slow enough to let cross traffic in. */
static const double BACKLOG_OVERLOAD = 1.5;

static size_t packet_size(const struct train_plan *plan)
{
    size_t largest = plan->limits.packet_size;
    return plan->limits.start_small ? MIN(largest, PLAN_ETHERNET_PACKET) : largest;
}

static double packet_bits(const struct train_plan *plan)
{
    return 8 * (double)packet_size(plan);
}

/* Seconds that a packet takes at the capacity. */
static double packet_time(const struct train_plan *plan)
{
    return packet_bits(plan) / plan->analysis.bandwidth.capacity_bps;
}

size_t plan_budget_bytes(const struct train_plan *plan)
{
    const struct plan_limits *limits = &plan->limits;
    const struct analysis *analysis = &plan->analysis;
    /* The capacity is not known exactly, and the budget must not be passed. */
    double surely_bps = fmin(analysis->evidence.capacity.bps, analysis->bandwidth.capacity_bps);
    /* A link under load still delivers a part of its capacity, but a policer may pass far less. */
    surely_bps = fmin(surely_bps, 2 * MOST_STRETCH * analysis->limiter.cut.delivered_bps);
    surely_bps = plan->host_limited_bps > surely_bps ? plan->host_limited_bps : surely_bps;
    double bytes = fmax(PLAN_LEAST_BUDGET, surely_bps / 8 * nanos_to_seconds(PLAN_BUDGET_TIME));
    if (limits->pairs)
        bytes =
            fmax(2 * (double)(limits->pairs * packet_size(plan)),
                 plan->needs_trains ? bytes * fmin((double)limits->pairs / PLAN_PAIRS_PER_BUDGET, 1)
                                    : 0);
    if (limits->budget_bytes)
        bytes = (double)limits->budget_bytes;
    return (size_t)fmin(bytes,
                        limits->most_bytes ? (double)limits->most_bytes : PLAN_LARGEST_BUDGET);
}

static double packets_left(const struct train_plan *plan, const struct train_samples *samples)
{
    double bytes =
        (double)plan_budget_bytes(plan) - (double)(samples->bytes + round_bytes(&plan->round));
    return fmax(bytes, 0) / (double)packet_size(plan);
}

static double budget_packets(const struct train_plan *plan)
{
    return (double)plan_budget_bytes(plan) / (double)packet_size(plan);
}

static double longest_train(const struct train_plan *plan)
{
    size_t most = plan->limits.train_packets ? plan->limits.train_packets : TRAIN_MAX_PACKETS;
    return (double)(plan->buffer_packets ? MIN(plan->buffer_packets, most) : most);
}

static double clamp(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

struct order {
    enum train_kind kind;
    double count, gap, pause; /* the last two in seconds */
    size_t size;              /* 0 for the full size */
};

/* Bursts are used only where single packets would be too slow, since they hide the gaps. */
static size_t burst_packets(const struct train_plan *plan, const struct order *order)
{
    const struct dispersion *dispersion = &plan->analysis.evidence.dispersion;
    double gap = order->gap > 0 ? order->gap : dispersion->gap;
    bool needed = gap < SHORTEST_SINGLE_GAP || gap < 2 * dispersion->send_gap ||
                  (order->gap == 0 && dispersion->offloaded);
    bool tried_single = dispersion->longest > FIRST_TRAIN;
    if (!plan->limits.offload || !needed || !tried_single)
        return 1;
    /* A train of several sends shows how fast the sender is. */
    double most = fmin((double)burst_limit(order->size), ceil(order->count / RAMP_FACTOR));
    return (size_t)fmin(ceil(BURST_PERIOD / order->gap), most);
}

/* Pauses vary, so that trains do not fall in step with periodic traffic. */
static void add_train(struct train_plan *plan, const struct train_samples *samples,
                      struct order order)
{
    struct train_round *round = &plan->round;
    order.size = order.size ? MIN(order.size, packet_size(plan)) : packet_size(plan);
    size_t round_limit =
        plan->limits.round_packets ? plan->limits.round_packets : ROUND_MAX_PACKETS;
    double affordable =
        packets_left(plan, samples) * (double)packet_size(plan) / (double)order.size;
    order.count = fmin(fmin(order.count, affordable + 1e-6),
                       fmin(longest_train(plan), (double)(round_limit - round_packets(round))));
    if (!(order.count >= 2) || round->count == ROUND_MAX_TRAINS)
        return;
    /* Waiting for the receiver's report has been a pause already. */
    double pause = order.pause * (0.85 + 0.3 * random_uniform(&plan->random)) -
                   (round->count ? 0 : nanos_to_seconds(plan->limits.rtt));
    round->trains[round->count++] = (struct train){
        .count = (size_t)order.count,
        .size = order.size,
        .gap = nanos_from_seconds(clamp(order.gap, 0, nanos_to_seconds(PLAN_LONGEST_ROUND))),
        .pause = nanos_from_seconds(clamp(pause, 0, nanos_to_seconds(PLAN_LONGEST_ROUND) / 2)),
        .burst = burst_packets(plan, &order),
        .kind = order.kind,
    };
}

void plan_ramp(struct train_plan *plan, const struct train_samples *samples)
{
    const struct dispersion *seen = &plan->analysis.evidence.dispersion;
    struct order order = {TRAIN_CAPACITY, .count = FIRST_TRAIN};
    if (plan->limits.pairs && !plan->needs_trains)
        order.count = LIGHT_GAP_TRAIN;
    if (isfinite(seen->gap) && samples->packet_size != packet_size(plan)) {
        /* Larger packets start from the bytes that smaller ones reached. */
        order.count = fmax(FIRST_TRAIN, (double)(seen->longest * samples->packet_size) /
                                            (double)packet_size(plan));
    } else if (isfinite(seen->gap)) {
        double longest = (double)seen->longest;
        order.count = fmin(fmin(RAMP_FACTOR * fmax(longest, FIRST_TRAIN), longest_train(plan)),
                           fmin(QUEUE_TARGET / seen->gap, budget_packets(plan) / 4));
        order.size = packet_size(plan);
        order.pause = TRAIN_SPACING;
        bool faster = burst_packets(plan, &order) > 1 && !seen->offloaded;
        bool shown = longest > FIRST_TRAIN && seen->steps >= ENOUGH_STEPS && !seen->limit;
        bool longer = !shown && !plan->analysis.limiter.cut.head && order.count >= 1.5 * longest;
        /* One train that met a pause of the sender must not pass for its limit. */
        if (!faster && !longer && !(seen->limit && seen->trains == 1))
            return;
        order.count = fmax(order.count, longest);
    }
    add_train(plan, samples, order);
}

void plan_gaps(struct train_plan *plan, const struct train_samples *samples)
{
    double gap = packet_time(plan);
    double trains = clamp(LONGEST_TRAIN / 4 / (GAP_TRAIN * gap), GAP_TRAINS / 3.0, GAP_TRAINS);
    trains = fmin(trains, packets_left(plan, samples) / 4 / GAP_TRAIN);
    double pause = clamp(SPARSE_SPACING * GAP_TRAIN * gap, TRAIN_SPACING, 2 * LONGEST_TRAIN);
    for (int i = 0; i < (int)trains; i++)
        add_train(plan, samples, (struct order){TRAIN_CAPACITY, GAP_TRAIN, .pause = pause});
}

void plan_pairs(struct train_plan *plan, const struct train_samples *samples)
{
    double pause = fmax(TRAIN_SPACING / 3, 2 * SPARSE_SPACING * packet_time(plan));
    double pairs = fmin(2 * LONGEST_TRAIN / pause, packets_left(plan, samples) / 8);
    for (int i = 0; i < (int)pairs; i++)
        add_train(plan, samples, (struct order){TRAIN_CAPACITY, 2, .pause = pause});
}

/* Two fifths of the packets back to back, and then the rest at the capacity, as Spruce does. */
void plan_light(struct train_plan *plan, const struct train_samples *samples)
{
    double gap = packet_time(plan);
    if (plan->rounds[STAGE_LIGHT] == 0) {
        double pause = clamp(2 * LIGHT_GAP_TRAIN * gap, TRAIN_SPACING, 2 * LONGEST_TRAIN);
        for (size_t i = 1; i < MAX(2, plan->limits.pairs / 5); i++)
            add_train(plan, samples, (struct order){TRAIN_CAPACITY, LIGHT_GAP_TRAIN, 0, pause, 0});
        return;
    }
    /* Gaps as short as the hosts' own may be those inside a batch. Wider ones then merge too. */
    if (gap < SHORTEST_SINGLE_GAP && packets_left(plan, samples) >= 1.5 * LIGHT_PACED_TRAIN)
        add_train(plan, samples,
                  (struct order){
                      TRAIN_PACED, .gap = fmax(RAMP_FACTOR * gap, SHORTEST_SINGLE_GAP),
                      .count = fmin(2 * LIGHT_PACED_TRAIN, packets_left(plan, samples) * 2 / 3)});
    int trains = MAX(1, (int)packets_left(plan, samples) / LIGHT_PACED_TRAIN);
    double pause = fmax(LIGHT_ROUND / trains, 2 * LIGHT_PACED_TRAIN * gap);
    for (; trains > 0; trains--)
        add_train(plan, samples,
                  (struct order){TRAIN_PACED, packets_left(plan, samples) / trains, gap, pause, 0});
}

struct choice {
    double rate_bps, count, trains;
};

/* Trains are sized in time too: long enough for several steps, and short enough for a slow link
 * and for a queue that has overflowed before. */
static struct choice shape_trains(const struct train_plan *plan, double rate_bps, double packets,
                                  double trains)
{
    const struct analysis *analysis = &plan->analysis;
    double gap = packet_bits(plan) / rate_bps;
    double least_available = posterior_available_bps(&analysis->posterior, 0.1);
    double drift = (rate_bps - least_available) / analysis->bandwidth.capacity_bps;
    double queue = fmin(analysis->evidence.trends.queue_limit, QUEUE_TARGET);
    double longest = fmin(LONGEST_TRAIN, drift > 0 ? queue / drift : INFINITY);
    double step = fmax(analysis->bandwidth.step, BURST_PERIOD);
    double fewest = fmin(fmax(2 * ENOUGH_STEPS * step / gap, SHORTEST_TRAIN), packets);
    double count =
        floor(fmin(fmax(fmin(packets / trains, longest / gap), fewest), longest_train(plan)));
    double most_trains = clamp(2 * LONGEST_TRAIN / (gap * count), 2, 2 * MOST_TRAINS);
    return (struct choice){rate_bps, count, floor(clamp(packets / count, 1, most_trains))};
}

/* The trains that should narrow the posterior most. */
static struct choice choose_trains(const struct train_plan *plan, double packets, int most_trains)
{
    const struct analysis *analysis = &plan->analysis;
    double capacity = analysis->bandwidth.capacity_bps;
    struct choice best = shape_trains(plan, capacity, packets, most_trains);
    double best_gain = 0;
    /* Where no gap shows the capacity, trains beyond it do, by how much more their delay grows. */
    double most =
        analysis->evidence.capacity.unresolved
            ? clamp(analysis->evidence.send_bps / MOST_STRETCH / capacity, 1, MOST_STRETCH)
            : 1;
    for (int step = (int)(most * RATE_STEPS); step >= 2 && analysis->evidence.trends.count > 0;
         step--) {
        double rate = capacity * step / RATE_STEPS;
        for (int trains = most_trains; trains >= 1; trains /= 3) {
            struct choice choice = shape_trains(plan, rate, packets, trains);
            double gain =
                posterior_gain(&analysis->posterior, &analysis->evidence, rate,
                               (choice.count - 1) * packet_bits(plan) / rate, choice.trains);
            if (gain > best_gain) {
                best = choice;
                best_gain = gain;
            }
        }
    }
    return best;
}

static void add_paced(struct train_plan *plan, const struct train_samples *samples,
                      struct choice choice)
{
    const struct bandwidth *known = &plan->analysis.bandwidth;
    double gap = packet_bits(plan) / choice.rate_bps;
    double duration = gap * choice.count;
    /* The queue that a train built drains at the available rate. */
    double available = fmax(known->available_bps, choice.rate_bps / 4);
    double pause = fmax(TRAIN_SPACING, duration * (choice.rate_bps / available - 0.5));
    if (isfinite(known->variation_bps))
        pause = fmax(pause, VARYING_ROUND / choice.trains - duration);
    for (int i = 0; i < (int)choice.trains && packets_left(plan, samples) >= SHORTEST_TRAIN; i++)
        add_train(plan, samples, (struct order){TRAIN_PACED, choice.count, gap, pause, 0});
}

static void add_sparse(struct train_plan *plan, const struct train_samples *samples, double stretch)
{
    double gap = stretch * fmax(SPARSE_GAP, SPARSE_SPACING * packet_time(plan));
    gap *= 1 + random_uniform(&plan->random) / 4;
    double count =
        fmin(fmin(SPARSE_TRAIN, stretch * LONGEST_SPARSE_TRAIN / gap), budget_packets(plan) / 4);
    if (count >= SHORTEST_SPARSE_TRAIN)
        add_train(plan, samples,
                  (struct order){TRAIN_SPARSE, count, gap, TRAIN_SPACING, PLAN_SMALLEST_PACKET});
}

static void add_small(struct train_plan *plan, const struct train_samples *samples)
{
    const struct dispersion *seen = &plan->analysis.evidence.dispersion;
    /* A receiver that takes single packets in batches has shown that it can go faster. */
    if (seen->limit || (seen->batched && !seen->offloaded) ||
        packet_size(plan) <= 2 * (size_t)SMALL_PACKET)
        return;
    double in_a_step = seen->step / seen->gap * (double)packet_size(plan) / SMALL_PACKET;
    double count =
        seen->offloaded ? ENOUGH_STEPS * fmax(in_a_step, BURST_MAX_PACKETS) : SMALL_TRAIN;
    count = fmin(count, fmax(packets_left(plan, samples), SMALL_TRAIN));
    double pause = fmax(TRAIN_SPACING, 2 * GAP_TRAIN * packet_time(plan));
    for (int i = 0; i < (seen->offloaded ? 1 : SMALL_TRAINS) && pause < LONGEST_TRAIN / 2; i++)
        add_train(plan, samples, (struct order){TRAIN_SMALL, count, 0, pause, SMALL_PACKET});
}

void plan_load(struct train_plan *plan, const struct train_samples *samples)
{
    const struct analysis *analysis = &plan->analysis;
    unsigned done = plan->rounds[STAGE_LOAD];
    bool light = plan->limits.pairs;
    bool bursts = done > 0 && (evidence_shows_bursts(&analysis->evidence) ||
                               isfinite(analysis->bandwidth.variation_bps));
    if (packets_left(plan, samples) < 2 * SHORTEST_TRAIN)
        return;
    if (!light)
        add_sparse(plan, samples, bursts ? 3 : 1);
    if (done == 0 && !light)
        add_small(plan, samples);
    double left = packets_left(plan, samples);
    double rounds_left = fmax((double)(light    ? 2
                                       : bursts ? 2 * LOAD_ROUNDS
                                                : LOAD_ROUNDS) -
                                  done,
                              1);
    double packets = fmin(left / rounds_left, ROUND_MAX_PACKETS - SPARSE_TRAIN);
    /* Where the capacity rests on the dispersion rate, that needs its share of every round. */
    if (analysis->evidence.capacity.unresolved && done > 0) {
        struct choice whole = shape_trains(plan, analysis->evidence.capacity.bps, packets, 4);
        bool wanted = whole.count < packets / 2 || done == 1;
        double count = fmin(whole.count, QUEUE_TARGET / analysis->evidence.dispersion.gap);
        if (wanted)
            add_train(plan, samples, (struct order){TRAIN_CAPACITY, count, 0, TRAIN_SPACING, 0});
        packets = fmin(packets, packets_left(plan, samples));
    }
    /* One train is long enough to outlast a bucket, at a rate that builds little queue. */
    if (done == 1 && !light && packets < 2 * BUCKET_TRAIN && left > BUCKET_TRAIN) {
        struct choice choice = choose_trains(plan, BUCKET_TRAIN, 1);
        if (choice.rate_bps < analysis->bandwidth.low_bps)
            choice = shape_trains(plan, analysis->bandwidth.low_bps, BUCKET_TRAIN, 1);
        add_paced(plan, samples, choice);
    } else if (packets >= SHORTEST_TRAIN) {
        add_paced(plan, samples, choose_trains(plan, packets, MOST_TRAINS));
    }
}

/* A train that empties the bucket after a pause, and then keeps the shaper busy. */
static void add_past_bucket(struct train_plan *plan, const struct train_samples *samples,
                            double overload, double refill_packets)
{
    const struct shaper *shaper = &plan->analysis.shaper;
    double gap = packet_bits(plan) / shaper->sustained_bps;
    double bucket = fmax(shaper->bucket_bytes / (double)packet_size(plan), SHORTEST_TRAIN);
    double pause = fmin(fmin(bucket, refill_packets) * gap, LONGEST_REFILL) + TRAIN_SPACING;
    double credit = fmin(fmax(pause, nanos_to_seconds(plan->limits.rtt)) / gap, bucket);
    double kept = 1 - 1 / fmin(overload, shaper->peak_bps / shaper->sustained_bps);
    double head = 1.25 * credit / fmax(kept, 0.25);
    double tail = clamp(QUEUE_TARGET / gap / (1 - 1 / overload), 2 * SHORTEST_TRAIN,
                        budget_packets(plan) / BACKLOG_TRAINS);
    /* A queue in software lets each burst go whole, so confirming the knee takes several of those.
     */
    if (plan->analysis.evidence.dispersion.offloaded && isinf(overload))
        tail = fmax(tail, (ENOUGH_STEPS + 2.0) * (double)burst_limit(packet_size(plan)));
    if (packets_left(plan, samples) > head + tail / 2)
        add_train(plan, samples,
                  (struct order){TRAIN_BUCKET, head + tail, gap / overload, pause, 0});
}

void plan_bucket(struct train_plan *plan, const struct train_samples *samples)
{
    add_past_bucket(plan, samples, INFINITY, 4 * SHORTEST_TRAIN);
}

void plan_policer(struct train_plan *plan, const struct train_samples *samples)
{
    const struct limiter *limiter = &plan->analysis.limiter;
    double fitted_bps = limiter->bucket.found ? limiter->bucket.rate_bps : NAN;
    double head = fmax((double)limiter->cut.head,
                       limiter->policed ? limiter->bucket.bytes / (double)packet_size(plan) : 0);
    double gap = packet_bits(plan) / fmin(limiter->cut.trial_bps, TRIAL_OVERLOAD * fitted_bps);
    double count = fmin(2 * head + BUCKET_TRAIN / 2.0, LONGEST_TRAIN / gap);
    add_train(plan, samples, (struct order){TRAIN_PACED, count, gap, TRAIN_SPACING, 0});
}

void plan_burst(struct train_plan *plan, const struct train_samples *samples)
{
    double gap = packet_time(plan);
    double count = fmin(packets_left(plan, samples),
                        LONGEST_TRAIN / gap * budget_packets(plan) / PLAN_DEFAULT_PACKETS);
    if (count * (double)packet_size(plan) > plan->analysis.bandwidth.tested_burst_bytes)
        add_train(plan, samples, (struct order){TRAIN_PACED, count, gap, TRAIN_SPACING, 0});
}

void plan_backlog(struct train_plan *plan, const struct train_samples *samples)
{
    const struct analysis *analysis = &plan->analysis;
    if (analysis->bottleneck == BOTTLENECK_SHAPER) {
        add_past_bucket(plan, samples, 2 * BACKLOG_OVERLOAD, 0);
        return;
    }
    const struct backlog *backlog = &analysis->backlog;
    double gap = packet_bits(plan) / fmin(backlog->capacity_bps, backlog->latest_bps);
    /* A steady link may be a bucket that no train has outlasted yet. */
    if (plan->rounds[STAGE_BACKLOG] == 4 && isnan(analysis->bandwidth.variation_bps) &&
        analysis->evidence.dispersion.longest < BUCKET_TRAIN / 2 &&
        backlog->available_bps == backlog->capacity_bps) {
        gap = packet_bits(plan) / backlog->available_bps / (1 + QUEUE_TARGET / LONGEST_TRAIN);
        add_train(plan, samples,
                  (struct order){TRAIN_PACED, fmin(BUCKET_TRAIN, LONGEST_TRAIN / gap), gap, 0, 0});
        return;
    }
    const struct dispersion *seen = &analysis->evidence.dispersion;
    double shortest = fmax(FIRST_TRAIN, (double)seen->longest / 3);
    double wanted =
        fmax(budget_packets(plan) / BACKLOG_TRAINS,
             (ENOUGH_STEPS + 2) * seen->step * backlog->capacity_bps / packet_bits(plan));
    wanted = fmin(wanted, budget_packets(plan) * 0.45);
    /* Where a few large steps scatter widely, no load could be seen, and paced trains waste them.
     */
    bool may_show_load =
        wanted < budget_packets(plan) / 4 || backlog->above_bps < backlog->capacity_bps / 4;
    double left = packets_left(plan, samples);
    double trains = fmax(round(left / fmax(fmin(wanted, QUEUE_TARGET / gap), shortest)), 1);
    double spacing = fmax(BACKLOG_SPAN - nanos_to_seconds(plan->elapsed), 0) / trains;
    double rate = BACKLOG_OVERLOAD *
                  fmax(backlog->available_bps + backlog->deviation_bps, backlog->capacity_bps / 2);
    /* One train a round follows the rate best, but a long round trip leaves no time for that. */
    double later = fmax(spacing, 2 * QUEUE_TARGET);
    for (unsigned i = 0; i == 0 || (i < trains && i * later < nanos_to_seconds(plan->limits.rtt));
         i++) {
        bool paced = may_show_load && (plan->rounds[STAGE_BACKLOG] + i) % 2 == 1;
        double kept = paced ? fmax(1 - packet_bits(plan) / gap / rate, 0.5) : 1;
        double count = fmin(left / trains, fmax(QUEUE_TARGET / gap / kept, shortest));
        add_train(plan, samples,
                  (struct order){paced ? TRAIN_PACED : TRAIN_CAPACITY, count,
                                 paced ? packet_bits(plan) / rate : 0,
                                 i > 0 ? later : spacing - count * gap, 0});
    }
}
