/* Which stage comes next. What each one sends is in rounds.c. */
#include "estimate/abw/train_plan.h"

#include "base/macros.h"
#include "estimate/abw/rounds.h"

enum { MOST_SCOUTS = 4, MOST_SHAPER_LOOKS = 2, FEWEST_LOAD_ROUNDS = 3 };

/* Of the capacity, at the default budget: a range this narrow ends the measurement early. */
static const double NARROW_RANGE = 0.05;
/* At the default budget, no paced round starts later. Slow links end by this, not by bytes. */
static const nanos TIME_LIMIT = 3500 * MILLISECOND;
static const nanos BURSTY_TIME_LIMIT = 5 * SECOND;

void train_plan_init(struct train_plan *plan, const struct plan_limits *limits, uint64_t seed)
{
    *plan = (struct train_plan){.limits = *limits, .random = {seed}};
}

static enum plan_stage after_scout(const struct train_plan *plan)
{
    if (isfinite(plan->analysis.capacity.bps))
        return STAGE_BURSTS;
    return plan->rounds[STAGE_SCOUT] < MOST_SCOUTS ? STAGE_SCOUT : STAGE_DONE;
}

static bool knows_enough(const struct train_plan *plan, const struct train_samples *samples)
{
    const struct bandwidth *result = &plan->analysis.bandwidth;
    double effort = fmax(1, (double)plan_budget_packets(plan, samples) / PLAN_DEFAULT_PACKETS);
    nanos limit = swings_widely(result) ? BURSTY_TIME_LIMIT : TIME_LIMIT;
    double usual_time = effort * (double)limit + 10 * (double)plan->limits.rtt;
    if ((double)plan->elapsed > (plan->limits.time ? (double)plan->limits.time : usual_time))
        return plan->rounds[STAGE_LOAD] > 0;
    return plan->rounds[STAGE_LOAD] >= FEWEST_LOAD_ROUNDS &&
           result->high_bps - result->low_bps < NARROW_RANGE / sqrt(effort) * result->capacity_bps;
}

/* Only where the path is idle and much slower than the hosts is the sign of one plain. */
static bool may_hide_small_bucket(const struct analysis *analysis)
{
    const struct bandwidth *result = &analysis->bandwidth;
    return isnan(result->bucket_bytes) && analysis->capacity.sharp && !result->batched &&
           !result->hosts_paused && result->available_bps > 0.95 * result->capacity_bps &&
           5 * result->capacity_bps < result->send_bps;
}

static enum plan_stage after_trains(struct train_plan *plan, const struct train_samples *samples,
                                    struct shaper *shaper)
{
    struct analysis *analysis = &plan->analysis;
    if (isnan(analysis->capacity.bps) || plan->stage == STAGE_SMALL)
        return STAGE_DONE;
    if (isnan(analysis->bandwidth.bucket_bytes))
        *shaper = shaper_detect(samples, plan->shaper_from, analysis->capacity.bps);
    if (plan->stage == STAGE_SHAPER) {
        if (shaper->verdict == SHAPER_FOUND) {
            analyse_shaper(analysis, shaper);
            return STAGE_DONE;
        }
        plan->shaper_from = samples->train_count;
    } else if (shaper->verdict != SHAPER_NONE && plan->rounds[STAGE_SHAPER] < MOST_SHAPER_LOOKS) {
        return STAGE_SHAPER;
    }
    if ((analysis->batching.found || analysis->capacity.noisy) && plan->rounds[STAGE_BATCHES] == 0)
        return STAGE_BATCHES;
    if (plan->stage == STAGE_BURSTS && !analysis->capacity.sharp)
        return STAGE_PAIRS;
    if (!knows_enough(plan, samples))
        return STAGE_LOAD;
    return may_hide_small_bucket(analysis) ? STAGE_SMALL : STAGE_DONE;
}

static enum plan_stage next_stage(struct train_plan *plan, const struct train_samples *samples,
                                  struct shaper *shaper)
{
    if (plan->stage < STAGE_BURSTS) {
        analyse_capacity(&plan->analysis, samples);
        enum plan_stage stage = after_scout(plan);
        /* A scout alone is too little to state. */
        plan->analysis.bandwidth.capacity_bps = NAN;
        return stage;
    }
    if (plan->limits.pairs) {
        analyse_pairs(&plan->analysis, samples);
        return plan->stage == STAGE_BURSTS && isfinite(plan->analysis.capacity.bps) ? STAGE_LOAD
                                                                                    : STAGE_DONE;
    }
    analyse_trains(&plan->analysis, samples, BELIEF_ROUGH);
    if (plan->stage == STAGE_BURSTS && plan->limits.start_small &&
        plan->analysis.capacity.host_limited && plan->limits.packet_size > PLAN_ETHERNET_PACKET) {
        plan->limits.start_small = false;
        return STAGE_LARGER;
    }
    return after_trains(plan, samples, shaper);
}

static void fill_round(struct train_plan *plan, const struct train_samples *samples,
                       const struct shaper *shaper)
{
    switch (plan->stage) {
    case STAGE_SCOUT:
    case STAGE_LARGER:
        plan_scout(plan, samples);
        break;
    case STAGE_BURSTS:
        plan_bursts(plan, samples);
        break;
    case STAGE_PAIRS:
        plan_pairs(plan, samples);
        break;
    case STAGE_BATCHES:
        plan_batches(plan, samples);
        break;
    case STAGE_LOAD:
        (plan->limits.pairs ? plan_spaced_pairs : plan_load)(plan, samples);
        break;
    case STAGE_SHAPER:
        plan_shaper(plan, samples, shaper);
        break;
    case STAGE_SMALL:
        plan_small_packets(plan, samples);
        break;
    default:
        break;
    }
}

bool train_plan_next(struct train_plan *plan, const struct train_samples *samples)
{
    if (plan->stage == STAGE_DONE)
        return false;
    struct shaper shaper = {.verdict = SHAPER_NONE};
    struct round *round = &plan->round;
    plan->stage = next_stage(plan, samples, &shaper);
    round->count = 0;
    fill_round(plan, samples, &shaper);
    while (round->count > 0 &&
           (round_duration(round) > PLAN_LONGEST_ROUND || !samples_have_room(samples, round)))
        round->count--;
    if (round->count == 0) {
        bool shaped = plan->stage == STAGE_DONE && shaper.verdict == SHAPER_FOUND;
        if (plan->rounds[STAGE_LOAD] > 0 && !plan->limits.pairs && !shaped)
            analyse_trains(&plan->analysis, samples, BELIEF_THOROUGH);
        /* A slowdown that there was no budget to explain may be a shaper. */
        if (plan->stage == STAGE_SHAPER)
            plan->analysis.bandwidth.settled = false;
        plan->stage = STAGE_DONE;
        return false;
    }
    plan->rounds[plan->stage]++;
    plan->elapsed += round_duration(round) + plan->limits.rtt;
    return true;
}
