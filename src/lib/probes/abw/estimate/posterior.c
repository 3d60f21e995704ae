/* Metropolis sampling in a unit cube, whose coordinates map to a `struct load` such that uniform
 * coordinates are the prior. */
#include "probes/abw/estimate/posterior.h"

#include "base/random.h"
#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

#include <string.h>

enum coordinate {
    FREE,
    CAPACITY,
    ENTRY,
    HAS_TIGHT,
    TIGHT_FREE,
    TIGHT_SPEED,
    VARIATION,
    UNMET,
    DIMENSIONS
};
enum { CHAINS = 4, BISECTIONS = 14 };

static const struct sampling {
    int start_tries, warm_up_steps, steps_per_draw;
} samplings[] = {[EFFORT_ROUGH] = {32, 150, 4}, [EFFORT_THOROUGH] = {64, 400, 20}};

/* The prior. Ethernet's speeds go up in steps of ten at most, and a faster link hardly shows. */
static const double FASTEST_OTHER_LINK = 10;
/* Of the capacity: a smaller variation cannot be seen, and on-off traffic gives no larger one. */
static const double LEAST_VARIATION = 0.03;
static const double MOST_VARIATION = 0.7;
/* Nothing is known of the finest step that the evidence calls for, down to this. */
static const double FINEST_STEP = 0.002;

struct state {
    double at[DIMENSIONS];
    struct load load;
    double log_likelihood;
};

/* The part of a coordinate beyond `chance`, stretched to run from 0 to 1; negative before it. */
static double beyond(double coordinate, double chance)
{
    return (coordinate - chance) / (1 - chance);
}

static double log_between(double low, double high, double share)
{
    return low * pow(high / low, share);
}

/* With the variance of a standard normal variable, and nearly its shape. */
static double logistic_deviate(double share)
{
    share = fmin(fmax(share, 1e-6), 1 - 1e-6);
    return log(share / (1 - share)) * sqrt(3) / M_PI;
}

/* Back-to-back trains that enter at E arrive at D = C / (1 + (C - A) / E). This is solved for C,
 * given A and C / E. */
static double capacity_behind(double dispersion_bps, double available_bps, double entry_share)
{
    double sum = dispersion_bps * (1 + entry_share);
    return (sum + sqrt(sum * sum - 4 * dispersion_bps * entry_share * available_bps)) / 2;
}

static void place_narrow_link(struct load *load, const struct evidence *evidence, const double *at)
{
    const struct capacity *known = &evidence->capacity;
    double free_share = fmin(at[FREE] / (1 - fitted.idle_chance), 1);
    if (!known->unresolved) {
        double side = 2 * at[CAPACITY] - 1;
        double end = side < 0 ? known->low_bps : known->high_bps;
        double capacity = known->bps + side * side * (end - known->bps);
        load->narrow = (struct link_load){capacity, free_share * capacity};
        load->entry_bps = INFINITY;
        return;
    }
    const struct dispersion *dispersion = &evidence->dispersion;
    const struct wander *wander = &evidence->back_to_back;
    double span = fmax(dispersion->span, dispersion->gap);
    /* The walk over the whole span, and a packet or a timestamp's error at each end. */
    double error = sqrt((wander->diffusion + fmin(wander->error, dispersion->gap)) * span +
                        2 * pow(dispersion->gap + wander->noise, 2)) /
                   span;
    double rate = known->bps * exp(fmin(error, 0.5) * logistic_deviate(at[CAPACITY]));
    double speed = pow(FASTEST_OTHER_LINK, fmax(0, beyond(at[ENTRY], fitted.equal_links_chance)));
    double capacity = capacity_behind(rate, free_share * rate, 1 / speed);
    /* The same with the sender's rate for E, which may be less than C. */
    double send = evidence->send_bps;
    if (speed * capacity > send)
        capacity = rate * (send - free_share * rate) / fmax(send - rate, send / FASTEST_OTHER_LINK);
    load->narrow = (struct link_load){fmax(capacity, rate), free_share * rate};
    load->entry_bps = speed * capacity;
}

static struct load load_at(const struct evidence *evidence, const double *at)
{
    struct load load = {.variation_bps = 0};
    place_narrow_link(&load, evidence, at);
    load.tight = load.narrow;
    /* Hosts that cannot fill the path have not shown any link's speed, so a loaded one is faster.
     */
    double chance = evidence->dispersion.limit ? 1 - fitted.idle_chance : fitted.tight_link_chance;
    bool second = at[HAS_TIGHT] < chance;
    if (second) {
        load.tight.capacity_bps *= pow(FASTEST_OTHER_LINK, at[TIGHT_SPEED]);
        load.tight.available_bps *= sqrt(at[TIGHT_FREE]);
    }
    double varies = beyond(at[VARIATION], fitted.steady_chance);
    /* Traffic that is on or off with a mean of X and a peak of C has this variance at most. */
    double cross = load.tight.capacity_bps - load.tight.available_bps;
    if (varies > 0)
        load.variation_bps =
            fmin(load.narrow.capacity_bps * log_between(LEAST_VARIATION, MOST_VARIATION, varies),
                 sqrt(cross * load.tight.capacity_bps));
    if (evidence_shows_bursts(evidence))
        load.unmet_bps =
            fmax(0, beyond(at[UNMET], fitted.all_met_chance)) * load.tight.available_bps;
    if (!second)
        load.narrow.available_bps -= load.unmet_bps;
    load.tight.available_bps -= load.unmet_bps;
    return load;
}

static bool same_load(const struct load *one, const struct load *other)
{
    return one->narrow.capacity_bps == other->narrow.capacity_bps &&
           one->narrow.available_bps == other->narrow.available_bps &&
           one->tight.capacity_bps == other->tight.capacity_bps &&
           one->tight.available_bps == other->tight.available_bps &&
           one->entry_bps == other->entry_bps && one->variation_bps == other->variation_bps &&
           one->unmet_bps == other->unmet_bps;
}

/* Many steps move only what the hypothesis does not use, and leave its likelihood as it was. */
static void weigh(const struct evidence *evidence, struct state *state)
{
    struct load load = load_at(evidence, state->at);
    if (!same_load(&load, &state->load))
        state->log_likelihood = load_log_likelihood(&load, evidence);
    state->load = load;
}

/* Moves about two coordinates, by steps of every scale: the evidence can be vague or very sharp. */
static void step(const struct evidence *evidence, struct random *random, struct state *state)
{
    struct state next = *state;
    size_t surely = random_next(random) % DIMENSIONS;
    for (size_t k = 0; k < DIMENSIONS; k++) {
        if (k != surely && random_next(random) % (k == FREE ? 2 : DIMENSIONS))
            continue;
        bool afresh = k != FREE && random_next(random) % 2;
        double scale = log_between(FINEST_STEP, 1, random_uniform(random));
        double moved = fabs(next.at[k] + scale * (2 * random_uniform(random) - 1));
        next.at[k] = afresh ? random_uniform(random) : moved > 1 ? 2 - moved : moved;
    }
    weigh(evidence, &next);
    if (next.log_likelihood - state->log_likelihood > -random_exponential(random, 1))
        *state = next;
}

static struct state best_start(const struct evidence *evidence, struct random *random, int tries)
{
    struct state best = {.log_likelihood = -INFINITY};
    for (int i = 0; i < tries; i++) {
        struct state state = {.log_likelihood = 0};
        for (int k = 0; k < DIMENSIONS; k++)
            state.at[k] = random_uniform(random);
        state.at[FREE] = (i + 1.0) / tries;
        weigh(evidence, &state);
        if (i == 0 || state.log_likelihood > best.log_likelihood)
            best = state;
    }
    return best;
}

void posterior_sample(struct posterior *posterior, const struct evidence *evidence,
                      enum effort effort)
{
    const struct sampling *sampling = &samplings[effort];
    struct random random = {evidence->trends.count};
    struct load *draw = posterior->draws;
    for (int chain = 0; chain < CHAINS; chain++) {
        struct state state = best_start(evidence, &random, sampling->start_tries);
        for (int i = 0; i < sampling->warm_up_steps; i++)
            step(evidence, &random, &state);
        for (int i = 0; i < POSTERIOR_DRAWS / CHAINS; i++) {
            for (int k = 0; k < sampling->steps_per_draw; k++)
                step(evidence, &random, &state);
            *draw++ = state.load;
        }
    }
}

/* Of the member of `struct load` at this offset. */
static double member_quantile(const struct posterior *posterior, size_t offset, double share)
{
    double values[POSTERIOR_DRAWS];
    for (size_t i = 0; i < POSTERIOR_DRAWS; i++)
        memcpy(&values[i], (const char *)&posterior->draws[i] + offset, sizeof *values);
    return quantile(values, POSTERIOR_DRAWS, share);
}

double posterior_available_bps(const struct posterior *posterior, double share)
{
    return member_quantile(posterior, offsetof(struct load, tight.available_bps), share);
}

double posterior_capacity_bps(const struct posterior *posterior, double share)
{
    return member_quantile(posterior, offsetof(struct load, narrow.capacity_bps), share);
}

double posterior_variation_bps(const struct posterior *posterior, double share)
{
    return member_quantile(posterior, offsetof(struct load, variation_bps), share);
}

/* Lone packets have sampled the load all through the run, with the margin of error of a share. */
static double sampling_margin_bps(const struct load *load, const struct evidence *evidence)
{
    const struct waits *waits = &evidence->waits;
    double scale = load->tight.capacity_bps * NORMAL_95TH_PERCENTILE / 2;
    /* On a faster link their share says little of what is available, but a load that stays high or
     * low for long would still have made it differ within the run by more than chance. */
    if (load->tight.capacity_bps > load->narrow.capacity_bps)
        return scale * sqrt(1 / waits->effective - 1 / waits->count);
    /* Where the estimate rests on the trains, it may be off by its distance from theirs too. */
    double distance =
        fabs(load->tight.available_bps - waits->idle_share * load->tight.capacity_bps);
    return scale / sqrt(waits->effective) + (evidence_shows_bursts(evidence) ? 0 : distance);
}

double posterior_lasting_available_bps(const struct posterior *posterior,
                                       const struct evidence *evidence, double share)
{
    double low = 0;
    double high = MOST_STRETCH * posterior_capacity_bps(posterior, 1);
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        double below = 0;
        for (const struct load *draw = posterior->draws; draw < posterior->draws + POSTERIOR_DRAWS;
             draw++) {
            double margin = fmin(fitted.lasting_variation * draw->variation_bps,
                                 sampling_margin_bps(draw, evidence)) +
                            1;
            below += normal_below((middle - draw->tight.available_bps) / margin *
                                  NORMAL_95TH_PERCENTILE);
        }
        *(below < share * POSTERIOR_DRAWS ? &low : &high) = middle;
    }
    return low;
}

double posterior_gain(const struct posterior *posterior, const struct evidence *evidence,
                      double rate_bps, double duration, double trains)
{
    double growths[POSTERIOR_DRAWS];
    double mean = 0;
    double noise = pow(evidence->trends.items[evidence->trends.count - 1].error, 2);
    for (size_t i = 0; i < POSTERIOR_DRAWS; i++) {
        struct moments expected =
            load_expected_growth(&posterior->draws[i], evidence, rate_bps, duration);
        growths[i] = expected.mean;
        mean += expected.mean / POSTERIOR_DRAWS;
        noise += expected.variance / POSTERIOR_DRAWS;
    }
    double variance = 0;
    double with_available = 0;
    double with_capacity = 0;
    for (size_t i = 0; i < POSTERIOR_DRAWS; i++) {
        double share = (growths[i] - mean) / POSTERIOR_DRAWS;
        variance += share * (growths[i] - mean);
        with_available += share * posterior->draws[i].tight.available_bps;
        with_capacity += share * posterior->draws[i].narrow.capacity_bps;
    }
    /* The variance that a linear regression on the mean growth would explain. */
    return (with_available * with_available + with_capacity * with_capacity) /
           (variance + noise / trains);
}
