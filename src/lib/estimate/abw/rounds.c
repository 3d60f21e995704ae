#include "estimate/abw/rounds.h"

#include "base/macros.h"
#include "estimate/abw/small_bucket.h"

enum {
    SCOUT_PACKETS = 4,
    BURST_PACKETS = 5,
    BURSTS = 14,
    FEWEST_BURSTS = 5,
    SPACED_PACKETS = 8,  /* --pairs: four pairs end to end, which gives seven gaps */
    SHORTEST_TRAIN = 10, /* paced */
    ROUND_PACKETS = 112,
    LONG_TRAIN = 216, /* outlasts a bucket of 256 KB */
    BATCHES_PER_TRAIN = 6,
    RATE_STEPS = 24,
    CHOSEN_TRAINS = 6, /* at most, in a round */
    SURVEY_TRAINS = 8,
    BURSTY_TRAINS = 11,
    SPARSE_SPACING = 20, /* packet times */
    MOST_SPARSE_TRAINS = 2,
};

/* Seconds. */
static const double BURST_SPACING = 0.008;
static const double LONGEST_TRAIN = 0.25;
static const double LONGEST_SPARSE_TRAIN = 0.4;
static const double STEADY_ROUND = 0.11;  /* trains are spread out, to see more of the load... */
static const double UNSTEADY_ROUND = 0.4; /* ...more so if it varies... */
static const double BURSTY_ROUND = 0.7;   /* ...and most if it swings widely */

static const double SECOND_LINK_DOUBT = 0.08;
static const double SECOND_LINK_LIKELY = 0.4;

static size_t packet_size(const struct train_plan *plan, const struct train_samples *samples)
{
    size_t arrived = samples_packet_size(samples);
    size_t largest = plan->limits.packet_size;
    if (plan->limits.start_small)
        largest = MIN(largest, PLAN_ETHERNET_PACKET);
    return arrived && plan->stage != STAGE_LARGER ? MIN(arrived, largest) : largest;
}

size_t plan_budget_packets(const struct train_plan *plan, const struct train_samples *samples)
{
    if (plan->limits.pairs)
        return 2 * plan->limits.pairs;
    size_t bytes = plan->limits.budget_bytes;
    return bytes ? bytes / packet_size(plan, samples) : PLAN_DEFAULT_PACKETS;
}

static size_t packets_left(const struct train_plan *plan, const struct train_samples *samples)
{
    size_t size = packet_size(plan, samples);
    size_t used = (samples->bytes + round_bytes(&plan->round) + size - 1) / size;
    size_t budget = plan_budget_packets(plan, samples);
    return budget > used ? budget - used : 0;
}

static size_t count_between(double count, size_t fewest, size_t most)
{
    return (size_t)fmin(fmax(count, (double)fewest), (double)most);
}

/* Seconds that a packet takes at the capacity. */
static double packet_time(const struct train_plan *plan, const struct train_samples *samples)
{
    return 8 * (double)packet_size(plan, samples) / plan->analysis.capacity.bps;
}

/* Pauses vary, so that trains do not fall in step with periodic traffic. */
static void add_train(struct train_plan *plan, const struct train_samples *samples, size_t count,
                      double gap, double pause)
{
    struct round *round = &plan->round;
    count = MIN(count, packets_left(plan, samples));
    count = MIN(count, MIN(TRAIN_MAX_PACKETS, ROUND_MAX_PACKETS - round_packets(round)));
    if (count < 2 || round->count == ROUND_MAX_TRAINS)
        return;
    pause *= 0.85 + 0.3 * random_uniform(&plan->random);
    round->trains[round->count++] = (struct train){
        .count = count,
        .size = packet_size(plan, samples),
        .gap = nanos_from_seconds(fmin(gap, 10)),
        .pause = nanos_from_seconds(fmin(pause, 10)),
    };
}

/* Waiting for the receiver's report has been a pause already. */
static double after_report(const struct train_plan *plan, double pause)
{
    return plan->round.count ? pause : fmax(0, pause - nanos_to_seconds(plan->limits.rtt));
}

void plan_scout(struct train_plan *plan, const struct train_samples *samples)
{
    add_train(plan, samples, SCOUT_PACKETS, 0, 0);
}

void plan_bursts(struct train_plan *plan, const struct train_samples *samples)
{
    double gap = packet_time(plan, samples);
    size_t length = BURST_PACKETS;
    size_t bursts = count_between(0.1 / gap, FEWEST_BURSTS, BURSTS);
    bursts = MIN(bursts, MAX(2, packets_left(plan, samples) / 4 / length));
    if (plan->limits.pairs) {
        length = SCOUT_PACKETS;
        bursts = MAX(2, plan->limits.pairs / 5) - 1;
    }
    /* A pause or a step of a clock can make the scout look very slow. */
    double pause = fmin(fmax(BURST_SPACING, 2 * (double)length * gap), 0.4);
    for (size_t i = 0; i < bursts; i++)
        add_train(plan, samples, length, 0, i ? pause : 0);
    /* Batching shows only in a train that spans several batches. */
    if (!plan->limits.pairs && gap < 1e-3) {
        size_t count = count_between(400e-6 / gap, gap < 200e-6 ? 28 : 16, 96);
        add_train(plan, samples, MIN(count, packets_left(plan, samples) / 4), 0, pause);
    }
}

void plan_pairs(struct train_plan *plan, const struct train_samples *samples)
{
    double pause = fmax(BURST_SPACING / 3, 6 * packet_time(plan, samples));
    size_t pairs = count_between(0.5 / pause, FEWEST_BURSTS, ROUND_MAX_TRAINS);
    for (size_t i = 0; i < MIN(pairs, 1 + packets_left(plan, samples) / 4); i++)
        add_train(plan, samples, 2, 0, after_report(plan, pause));
}

void plan_batches(struct train_plan *plan, const struct train_samples *samples)
{
    double per_batch = plan->analysis.batching.period / packet_time(plan, samples);
    size_t total = MIN(160, packets_left(plan, samples) / 4);
    double wanted =
        plan->analysis.batching.found ? BATCHES_PER_TRAIN * per_batch : (double)total / 2;
    size_t count = count_between(wanted, 16, MAX(total, 16));
    for (size_t i = 0; i < MAX(1, total / count); i++)
        add_train(plan, samples, count, 0, after_report(plan, 2 * BURST_SPACING));
}

struct choice {
    double rate_bps;
    size_t count, trains;
};

/* Trains are sized in time too: long enough for several batches, short enough for a slow link and
 * for a queue that has overflowed before. */
static struct choice shape_trains(const struct train_plan *plan, double bits, double rate_bps,
                                  size_t packets, size_t trains)
{
    const struct analysis *analysis = &plan->analysis;
    double gap = bits / rate_bps;
    double drift = (rate_bps - analysis->bandwidth.available_bps) / analysis->capacity.bps;
    double longest =
        fmin(LONGEST_TRAIN, drift > 0 ? analysis->rises.queue_limit / drift : INFINITY);
    double shortest = fmax(100e-6, BATCHES_PER_TRAIN * analysis->batching.period);
    size_t fewest = count_between(shortest / gap, SHORTEST_TRAIN, LONG_TRAIN);
    size_t count = count_between(fmin((double)packets / (double)trains, longest / gap), fewest,
                                 TRAIN_MAX_PACKETS);
    size_t most_trains = count_between(2 * LONGEST_TRAIN / (gap * (double)count), 2, BURSTY_TRAINS);
    return (struct choice){rate_bps, count, MIN(MAX(packets / count, 1), most_trains)};
}

/* A faster train could be slowed by an earlier link, and would then be of no use. */
static double top_rate(const struct analysis *analysis)
{
    return fmin(analysis->bandwidth.capacity_bps, 1.05 * analysis->capacity.bps);
}

/* The trains that should narrow the belief most. */
static struct choice choose_trains(const struct train_plan *plan, double bits, size_t packets,
                                   size_t most_trains)
{
    const struct analysis *analysis = &plan->analysis;
    double capacity = top_rate(analysis);
    struct choice best = shape_trains(plan, bits, capacity, packets, most_trains);
    double best_gain = 0;
    for (int step = RATE_STEPS; step >= 3 && analysis->rises.count > 0; step--) {
        double rate = capacity * step / RATE_STEPS;
        /* Of a load that swings widely, the rates in between would see only the peaks. */
        if (swings_widely(&analysis->bandwidth) && step < RATE_STEPS &&
            rate > 0.7 * analysis->bandwidth.available_bps)
            continue;
        for (size_t trains = 1; trains <= most_trains; trains = 2 * trains + trains % 2) {
            struct choice choice = shape_trains(plan, bits, rate, packets, trains);
            double duration = (double)(choice.count - 1) * bits / rate;
            double gain = belief_gain(&analysis->belief, &analysis->rises, rate, duration,
                                      (double)choice.trains);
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
    double gap = 8 * (double)packet_size(plan, samples) / choice.rate_bps;
    double duration = gap * (double)choice.count;
    /* The queue that a train built drains at the available rate. */
    double available = isnan(known->available_bps) ? choice.rate_bps / 3 : known->available_bps;
    double drain = duration * fmin(3, 0.3 + 1.3 * fmax(0, choice.rate_bps / available - 1));
    double spread = isnan(known->swing_bps) ? STEADY_ROUND : UNSTEADY_ROUND;
    spread = swings_widely(known) ? BURSTY_ROUND : spread;
    double pause = fmax(drain, spread / (double)choice.trains - duration);
    for (size_t i = 0; i < choice.trains && packets_left(plan, samples) >= SHORTEST_TRAIN; i++)
        add_train(plan, samples, choice.count, gap, after_report(plan, pause));
}

/* One train long enough to outlast a bucket, at a rate that no shaper that matters sustains. */
static struct choice choose_long_train(const struct train_plan *plan, double bits)
{
    const struct bandwidth *known = &plan->analysis.bandwidth;
    double rate = choose_trains(plan, bits, LONG_TRAIN, 1).rate_bps;
    rate = fmin(rate, known->available_bps + 0.2 * known->capacity_bps);
    rate = fmax(rate, 0.9 * known->available_bps);
    return (struct choice){
        rate, count_between(LONGEST_TRAIN * rate / bits, SHORTEST_TRAIN, LONG_TRAIN), 1};
}

/* With one loaded link, any rate well above what is free will do. Many short trains then see the
 * most of a load that varies, which cannot be told from a steady one beforehand. */
static struct choice choose_survey(const struct train_plan *plan, double bits, size_t packets)
{
    const struct bandwidth *known = &plan->analysis.bandwidth;
    double top = top_rate(&plan->analysis);
    double cross = top - known->available_bps;
    bool at_capacity = isnan(cross) || swings_widely(known);
    return shape_trains(plan, bits, top - (at_capacity ? 0 : 0.45 * cross), packets,
                        isnan(known->swing_bps) ? SURVEY_TRAINS : BURSTY_TRAINS);
}

/* A nearly full fast link hardly slows a train, but lone packets show how long its queue is. They
 * are spaced so that each meets a queue of its own. */
static bool add_sparse_train(struct train_plan *plan, const struct train_samples *samples)
{
    const struct analysis *analysis = &plan->analysis;
    double gap = SPARSE_SPACING * packet_time(plan, samples);
    size_t count = count_between(LONGEST_SPARSE_TRAIN / gap, 0,
                                 MIN(ROUND_PACKETS, packets_left(plan, samples) / 2));
    if (plan->sparse_trains >= MOST_SPARSE_TRAINS || count < 30 || analysis->batching.found ||
        analysis->capacity.noisy || analysis->rises.restless ||
        swings_widely(&analysis->bandwidth) ||
        belief_second_link_chance(&analysis->belief) < SECOND_LINK_LIKELY)
        return false;
    plan->sparse_trains++;
    add_train(plan, samples, count, gap, after_report(plan, 2 * BURST_SPACING));
    return true;
}

void plan_load(struct train_plan *plan, const struct train_samples *samples)
{
    double bits = 8 * (double)packet_size(plan, samples);
    size_t left = packets_left(plan, samples);
    size_t packets = MAX(ROUND_PACKETS, MIN(plan_budget_packets(plan, samples) / 12, 400));
    packets = left < packets * 3 / 2 ? left : packets;
    bool informed = plan->analysis.rises.count > 0;
    if (informed && (plan->sent_long_train || left >= LONG_TRAIN + packets) &&
        add_sparse_train(plan, samples))
        return;
    if (plan->rounds[STAGE_LOAD] >= 2 && !plan->sent_long_train && left >= LONG_TRAIN) {
        plan->sent_long_train = true;
        add_paced(plan, samples, choose_long_train(plan, bits));
    } else if (informed && !swings_widely(&plan->analysis.bandwidth) &&
               belief_second_link_chance(&plan->analysis.belief) > SECOND_LINK_DOUBT) {
        add_paced(plan, samples, choose_trains(plan, bits, packets, CHOSEN_TRAINS));
    } else {
        add_paced(plan, samples,
                  choose_survey(plan, bits, plan->rounds[STAGE_LOAD] ? packets : packets * 3 / 4));
    }
}

void plan_spaced_pairs(struct train_plan *plan, const struct train_samples *samples)
{
    double gap = packet_time(plan, samples);
    /* Gaps as short as the hosts' own may be those inside a batch. Wider ones would merge too. */
    if (gap < 8e-6)
        add_train(plan, samples,
                  MIN(2 * (size_t)SPACED_PACKETS, packets_left(plan, samples) * 2 / 3), 4 * gap, 0);
    size_t trains = MAX(1, packets_left(plan, samples) / SPACED_PACKETS);
    double pause = fmax(0.6 / (double)trains, 2 * SPACED_PACKETS * gap);
    for (; trains > 0; trains--)
        add_train(plan, samples, packets_left(plan, samples) / trains, gap,
                  after_report(plan, pause));
}

void plan_small_packets(struct train_plan *plan, const struct train_samples *samples)
{
    if (packets_left(plan, samples) < (size_t)SMALL_TRAINS * SMALL_TRAIN_PACKETS)
        return;
    double pause = fmax(BURST_SPACING, 6 * packet_time(plan, samples));
    for (size_t i = 0; i < SMALL_TRAINS; i++)
        add_train(plan, samples, SMALL_TRAIN_PACKETS, 0, after_report(plan, pause));
    for (size_t i = 0; i < plan->round.count; i++)
        plan->round.trains[i].size = MIN(SMALL_PACKET_BYTES, plan->round.trains[i].size);
}

/* The same kind of train again once the bucket has filled, but slower, so that other traffic has
 * the time to get between its packets. */
void plan_shaper(struct train_plan *plan, const struct train_samples *samples,
                 const struct shaper *shaper)
{
    double size = (double)packet_size(plan, samples);
    double sustained_gap = 8 * size / shaper->sustained_bps;
    double rate = fmin(shaper->train_bps, 4 * shaper->sustained_bps);
    double refill = fmin(1, fmax(shaper->bucket_bytes / size, 12) * sustained_gap);
    double credit = (refill + nanos_to_seconds(plan->limits.rtt) + 0.01) / sustained_gap;
    credit = fmin(1.2 * credit, fmax(1.5 * shaper->bucket_bytes / size, 24));
    double tail = fmin(fmax(0.5 / sustained_gap, 20), 60);
    size_t count = (size_t)(credit / fmax(0.2, 1 - shaper->sustained_bps / rate) + tail);
    if (packets_left(plan, samples) >= MIN(count, TRAIN_MAX_PACKETS) / 2)
        add_train(plan, samples, count, 8 * size / rate, refill);
}
