/* Which stage comes next. What each one sends is in rounds.c. */
#include "probes/abw/estimate/train_plan.h"

#include "base/debug.h"
#include "base/macros.h"
#include "probes/abw/estimate/rounds.h"

enum {
    MOST_SILENT_ROUNDS = 4, /* in which nothing arrives */
    MOST_RAMP_ROUNDS = 12,
    MOST_BUCKET_ROUNDS = 2,
    MOST_POLICER_ROUNDS = 3,
    FEWEST_LOAD_ROUNDS = 2, /* the second has the train that outlasts a bucket */
    TIME_LIMIT_ROUND_TRIPS = 10,
    FEWEST_PACKETS = 800, /* a link too slow to carry these in the time gets up to twice as long */
};

/* Of the capacity, at the default budget: a range this narrow ends the measurement early. */
static const double NARROW_RANGE = 0.05;
/* Seconds, at the default budget and beside the round trips. */
static const double TIME_LIMIT = 2.5;

void train_plan_init(struct train_plan *plan, const struct plan_limits *limits, uint64_t seed)
{
    *plan = (struct train_plan){.limits = *limits, .random = {seed}};
}

/* A budget of four times the default asks for half the range, and allows twice the time. */
static double ambition(const struct train_plan *plan)
{
    return sqrt(fmax(1, (double)plan->limits.budget_bytes / PLAN_LEAST_BUDGET));
}

static bool is_out_of_time(const struct train_plan *plan)
{
    const struct plan_limits *limits = &plan->limits;
    double slow =
        FEWEST_PACKETS * 8.0 * PLAN_ETHERNET_PACKET / plan->analysis.bandwidth.capacity_bps;
    double seconds = fmin(fmax(slow, TIME_LIMIT), 2 * TIME_LIMIT) * ambition(plan);
    return plan->elapsed >
           (limits->time ? limits->time
                         : nanos_from_seconds(seconds) + TIME_LIMIT_ROUND_TRIPS * limits->rtt);
}

static bool is_narrow(const struct train_plan *plan)
{
    const struct bandwidth *known = &plan->analysis.bandwidth;
    double narrow = NARROW_RANGE / ambition(plan) * known->capacity_bps;
    return known->high_bps - known->low_bps < narrow &&
           !(known->capacity_high_bps - known->capacity_low_bps > 2 * narrow);
}

/* Whether packets mostly arrive together, however far apart they were sent. */
static bool comes_in_batches(const struct train_plan *plan, const struct train_samples *samples)
{
    size_t gaps = 0;
    size_t merged = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_PACED));
         curve_next(&walk, &curve);)
        for (size_t i = 1; i < curve.count && curve.train->gap >= PLAN_SHORTEST_SINGLE_GAP;
             i++, gaps++)
            merged += MOST_STRETCH * arrival_gap(&curve, i) < mean_send_gap(&curve, i - 1, i);
    return 2 * merged > gaps ||
           (plan->analysis.bandwidth.variable_rate &&
            plan->analysis.evidence.dispersion.held_share > BATCHED_SHARE) ||
           (plan->analysis.evidence.capacity.unresolved && plan->analysis.bandwidth.batched);
}

/* The round that the stage would send, cut to what the samples and the wire take. */
static bool try_stage(struct train_plan *plan, const struct train_samples *samples,
                      enum plan_stage stage)
{
    static void (*const planners[STAGE_DONE])(struct train_plan *, const struct train_samples *) = {
        [STAGE_RAMP] = plan_ramp,       [STAGE_GAPS] = plan_gaps,
        [STAGE_PAIRS] = plan_pairs,     [STAGE_LIGHT] = plan_light,
        [STAGE_LOAD] = plan_load,       [STAGE_BUCKET] = plan_bucket,
        [STAGE_BACKLOG] = plan_backlog, [STAGE_POLICER] = plan_policer,
        [STAGE_BURST] = plan_burst,
    };
    struct train_round *round = &plan->round;
    planners[stage](plan, samples);
    while (round->count > 0 &&
           (round_duration(round) > PLAN_LONGEST_ROUND || !samples_have_room(samples, round)))
        round->count--;
    plan->stage = stage;
    return round->count > 0;
}

static bool plan_capacity(struct train_plan *plan, const struct train_samples *samples)
{
    const struct evidence *evidence = &plan->analysis.evidence;
    if (plan->rounds[STAGE_RAMP] < MOST_RAMP_ROUNDS && plan->rounds[STAGE_LOAD] == 0) {
        if (try_stage(plan, samples, STAGE_RAMP))
            return true;
        /* Larger packets cost the hosts less for each byte. */
        const struct dispersion *seen = &evidence->dispersion;
        bool strained =
            seen->limit || (!seen->offloaded && seen->gap < MOST_STRETCH * seen->send_gap);
        if (strained && plan->limits.start_small &&
            plan->limits.packet_size > PLAN_ETHERNET_PACKET) {
            plan->limits.start_small = false;
            return try_stage(plan, samples, STAGE_RAMP);
        }
    }
    if (evidence->dispersion.batched || evidence->dispersion.offloaded ||
        evidence->dispersion.limit)
        return false;
    if (plan->rounds[STAGE_GAPS] == 0)
        return try_stage(plan, samples, STAGE_GAPS);
    return plan->stage == STAGE_GAPS && !evidence->capacity.sharp &&
           try_stage(plan, samples, STAGE_PAIRS);
}

static bool plan_round(struct train_plan *plan, const struct train_samples *samples)
{
    const struct analysis *analysis = &plan->analysis;
    const unsigned *rounds = plan->rounds;
    if (isnan(analysis->bandwidth.capacity_bps))
        return rounds[STAGE_RAMP] < MOST_SILENT_ROUNDS && try_stage(plan, samples, STAGE_RAMP);
    if (plan->limits.pairs && !plan->needs_trains) {
        if (rounds[STAGE_LIGHT] < 2)
            return try_stage(plan, samples, STAGE_LIGHT);
        plan->needs_trains = comes_in_batches(plan, samples) || analysis->bandwidth.limit;
        if (!plan->needs_trains)
            return false;
    }
    if (analysis->shaper.verdict == SHAPER_SUSPECTED && rounds[STAGE_BUCKET] < MOST_BUCKET_ROUNDS &&
        try_stage(plan, samples, STAGE_BUCKET))
        return true;
    const struct limiter *limiter = &analysis->limiter;
    bool suspected = limiter->drops && (isfinite(limiter->cut.trial_bps) || limiter->policed);
    /* A queue that overflowed twice alike can fit a bucket, but passes a trial whole. */
    bool exact = rounds[STAGE_POLICER] > 0 && limiter->bucket.found &&
                 limiter->bucket.error < NARROW_RANGE / 2;
    if (suspected && !exact && rounds[STAGE_POLICER] < MOST_POLICER_ROUNDS &&
        analysis->bottleneck != BOTTLENECK_SHAPER && try_stage(plan, samples, STAGE_POLICER))
        return true;
    if (analysis->bottleneck == BOTTLENECK_LIMITER)
        return false;
    if (analysis->bottleneck == BOTTLENECK_VARIABLE)
        return (!rounds[STAGE_BACKLOG] || !is_out_of_time(plan)) &&
               try_stage(plan, samples, STAGE_BACKLOG);
    if (analysis->bottleneck == BOTTLENECK_SHAPER)
        return (!rounds[STAGE_BACKLOG] || !(is_out_of_time(plan) || is_narrow(plan))) &&
               try_stage(plan, samples, STAGE_BACKLOG);
    if (plan_capacity(plan, samples))
        return true;
    const struct bandwidth *known = &analysis->bandwidth;
    if (rounds[STAGE_LOAD] >= FEWEST_LOAD_ROUNDS && !rounds[STAGE_BURST] && !plan->limits.pairs &&
        known->low_bps > (1 - 2 * NARROW_RANGE) * known->capacity_bps &&
        try_stage(plan, samples, STAGE_BURST))
        return true;
    bool enough = (rounds[STAGE_LOAD] > 0 && is_out_of_time(plan)) ||
                  (rounds[STAGE_LOAD] >= FEWEST_LOAD_ROUNDS && is_narrow(plan));
    return !enough && try_stage(plan, samples, STAGE_LOAD);
}

/* Takes the time that has passed, and what the receiver's socket holds, from the latest round. */
static void learn_from_round(struct train_plan *plan, const struct train_samples *samples)
{
    for (size_t i = samples->train_count - plan->round.count; i < samples->train_count; i++) {
        const struct train *train = &samples->trains[i];
        const struct packet_times *packets = &samples->packets[samples->first_packet[i]];
        size_t unbroken = 0;
        while (unbroken < train->count && packets[unbroken].arrived != NO_TIME)
            unbroken++;
        if (train->socket_dropped && unbroken > BURST_MAX_PACKETS && unbroken < train->count)
            plan->buffer_packets = MIN(plan->buffer_packets - 1, unbroken - 1) + 1;
        /* A stall or a queue can make a round far longer than planned. A stepped clock cannot. */
        nanos taken = unbroken ? packets[unbroken - 1].arrived - samples->origin.arrived : 0;
        if (plan->analysis.bottleneck == BOTTLENECK_VARIABLE)
            plan->elapsed = MAX(plan->elapsed, taken);
    }
}

static void debug_plan(const struct train_plan *plan)
{
    static const char *const stages[STAGE_DONE + 1] = {
        [STAGE_RAMP] = "ramp",       [STAGE_GAPS] = "gaps",   [STAGE_PAIRS] = "pairs",
        [STAGE_LIGHT] = "light",     [STAGE_LOAD] = "load",   [STAGE_BUCKET] = "bucket",
        [STAGE_POLICER] = "policer", [STAGE_BURST] = "burst", [STAGE_BACKLOG] = "backlog",
        [STAGE_DONE] = "done"};
    static const char *const bottlenecks[] = {[BOTTLENECK_FIXED_RATE] = "fixed-rate",
                                              [BOTTLENECK_VARIABLE] = "variable-rate",
                                              [BOTTLENECK_SHAPER] = "shaped",
                                              [BOTTLENECK_LIMITER] = "rate-limited"};
    const struct bandwidth *known = &plan->analysis.bandwidth;
    DEBUG_AT(plan->stage == STAGE_DONE ? SONDE_DEBUG_DECISION : SONDE_DEBUG_STEP,
             "abw: %s link of %.4g Mbit/s with %.4g to %.4g available after %.3f s; next: %s, "
             "%zu trains",
             bottlenecks[plan->analysis.bottleneck], known->capacity_bps / 1e6,
             known->low_bps / 1e6, known->high_bps / 1e6, nanos_to_seconds(plan->elapsed),
             stages[plan->stage], plan->round.count);
}

bool train_plan_next(struct train_plan *plan, const struct train_samples *samples)
{
    if (plan->stage == STAGE_DONE)
        return false;
    learn_from_round(plan, samples);
    plan->limits.offload &= !samples->bursts_held;
    analyse_trains(&plan->analysis, samples, EFFORT_ROUGH);
    /* A host that slows down takes back none of the budget that its faster trains have spent. */
    const struct analysis *analysis = &plan->analysis;
    bool by_host = analysis->bandwidth.limit && !samples->bursts_held &&
                   !analysis->limiter.cut.head && analysis->shaper.verdict == SHAPER_NONE;
    plan->host_limited_bps =
        by_host ? fmax(plan->host_limited_bps, analysis->bandwidth.capacity_bps) : 0;
    plan->round.count = 0;
    if (!plan_round(plan, samples)) {
        analyse_trains(&plan->analysis, samples, EFFORT_THOROUGH);
        plan->stage = STAGE_DONE;
        debug_plan(plan);
        return false;
    }
    debug_plan(plan);
    plan->rounds[plan->stage]++;
    plan->elapsed += round_duration(&plan->round) + plan->limits.rtt;
    return true;
}
