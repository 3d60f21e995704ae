/* Metropolis sampling in a unit cube, whose coordinates map to a `struct load` such that uniform
 * coordinates are the prior. */
#include "estimate/abw/belief.h"

#include "base/random.h"
#include "estimate/quantile.h"

enum coordinate {
    FREE,
    CAPACITY,
    TIGHT_FREE,
    TIGHT_SPEED,
    HAS_TIGHT,
    SWING,
    DIFFUSION,
    DIMENSIONS
};
enum { CHAINS = 4 };

static const struct effort {
    int start_tries, warm_up_steps, steps_per_draw;
} efforts[] = {[BELIEF_ROUGH] = {24, 100, 3}, [BELIEF_THOROUGH] = {48, 300, 18}};

/* The prior. */
static const double SECOND_LINK_CHANCE = 0.3;
static const double FASTEST_SECOND_LINK = 10; /* times the narrow one */
static const double TIGHT_FREE_EXPONENT =
    0.8; /* under 1: more often a little less free than much */
static const double STEADY_CHANCE = 0.5;
static const double LEAST_SWING = 0.03; /* of the capacity */
static const double LEAST_INTERMITTENT_SWING = 0.15;
static const double MOST_SWING = 0.7;
static const double DIFFUSION_DOUBT = 1.6; /* a factor, either way */

struct guess {
    double at[DIMENSIONS];
    struct load load;
    double log_likelihood;
};

struct sampler {
    const struct rises *rises;
    const struct capacity *capacity;
    struct random random;
};

static double log_between(double low, double high, double share)
{
    return low * pow(high / low, share);
}

static struct load load_at(const struct sampler *sampler, const double *at)
{
    const struct capacity *known = sampler->capacity;
    double side = 2 * at[CAPACITY] - 1;
    double capacity =
        known->bps + side * side * ((side < 0 ? known->low_bps : known->high_bps) - known->bps);
    struct load load = {
        .narrow = {capacity, fmin(at[FREE] * known->high_bps, capacity)},
        .diffusion = sampler->rises->diffusion * pow(DIFFUSION_DOUBT, 2 * at[DIFFUSION] - 1),
    };
    load.tight = load.narrow;
    /* A sender that cannot fill the path has not shown any link's speed. */
    if (at[HAS_TIGHT] < (known->host_limited ? 0.9 : SECOND_LINK_CHANCE)) {
        load.tight.capacity_bps *= pow(FASTEST_SECOND_LINK, at[TIGHT_SPEED]);
        load.tight.available_bps *= pow(at[TIGHT_FREE], TIGHT_FREE_EXPONENT);
    }
    if (sampler->rises->intermittent) {
        load.swing_bps = capacity * log_between(LEAST_INTERMITTENT_SWING, MOST_SWING, at[SWING]);
    } else if (at[SWING] > STEADY_CHANCE) {
        double share = (at[SWING] - STEADY_CHANCE) / (1 - STEADY_CHANCE);
        load.swing_bps = capacity * log_between(LEAST_SWING, MOST_SWING, share);
    }
    /* Other traffic cannot swing by much more than its own mean. */
    load.swing_bps =
        fmin(load.swing_bps, 1.5 * (load.tight.capacity_bps - load.tight.available_bps));
    return load;
}

static bool same_link(const struct link_load *one, const struct link_load *other)
{
    return one->capacity_bps == other->capacity_bps && one->available_bps == other->available_bps;
}

/* Many steps move only what the guess does not use, and leave its likelihood as it was. */
static void weigh(const struct sampler *sampler, struct guess *guess)
{
    struct load load = load_at(sampler, guess->at);
    const struct load *old = &guess->load;
    if (same_link(&load.narrow, &old->narrow) && same_link(&load.tight, &old->tight) &&
        load.diffusion == old->diffusion && load.swing_bps == old->swing_bps)
        return;
    guess->load = load;
    guess->log_likelihood = load_log_likelihood(&load, sampler->rises);
}

/* Steps of every scale, since the evidence can be vague or very sharp. */
static void nudge(struct sampler *sampler, double *coordinate)
{
    double scale = log_between(0.005, 1, random_uniform(&sampler->random));
    double moved = fabs(*coordinate + scale * (2 * random_uniform(&sampler->random) - 1));
    *coordinate = moved > 1 ? 2 - moved : moved;
}

static void step(struct sampler *sampler, struct guess *guess)
{
    struct random *random = &sampler->random;
    struct guess next = *guess;
    switch (random_next(random) % 8) {
    case 0: /* another second link, or none */
        next.at[HAS_TIGHT] = random_uniform(random);
        /* fall through */
    case 1:
        next.at[TIGHT_FREE] = random_uniform(random);
        next.at[TIGHT_SPEED] = random_uniform(random);
        break;
    case 2:
        nudge(sampler, &next.at[TIGHT_FREE]);
        nudge(sampler, &next.at[TIGHT_SPEED]);
        break;
    case 3:
        next.at[SWING] = random_uniform(random);
        break;
    case 4:
        next.at[DIFFUSION] = random_uniform(random);
        next.at[CAPACITY] = random_uniform(random);
        break;
    case 5:
        next.at[HAS_TIGHT] = random_uniform(random);
        nudge(sampler, &next.at[TIGHT_FREE]);
        /* fall through */
    default:
        nudge(sampler, &next.at[FREE]);
    }
    weigh(sampler, &next);
    if (next.log_likelihood - guess->log_likelihood > -random_exponential(random, 1))
        *guess = next;
}

static struct guess best_start(struct sampler *sampler, int tries)
{
    struct guess best = {.log_likelihood = -INFINITY};
    for (int i = 0; i < tries; i++) {
        struct guess guess = {.log_likelihood = 0};
        for (int k = 0; k < DIMENSIONS; k++)
            guess.at[k] = random_uniform(&sampler->random);
        guess.at[FREE] = (i + 1.0) / tries;
        weigh(sampler, &guess);
        if (i == 0 || guess.log_likelihood > best.log_likelihood)
            best = guess;
    }
    return best;
}

void belief_form(struct belief *belief, const struct rises *rises, const struct capacity *capacity,
                 enum belief_effort level)
{
    const struct effort *effort = &efforts[level];
    struct sampler sampler = {.rises = rises, .capacity = capacity, .random = {rises->count}};
    struct load *draw = belief->draws;
    for (int chain = 0; chain < CHAINS; chain++) {
        struct guess guess = best_start(&sampler, effort->start_tries);
        for (int i = 0; i < effort->warm_up_steps; i++)
            step(&sampler, &guess);
        for (int i = 0; i < BELIEF_DRAWS / CHAINS; i++) {
            for (int k = 0; k < effort->steps_per_draw; k++)
                step(&sampler, &guess);
            *draw++ = guess.load;
        }
    }
}

/* Of the member of `struct load` at this offset. */
static double member_quantile(const struct belief *belief, size_t offset, double share)
{
    double values[BELIEF_DRAWS];
    for (size_t i = 0; i < BELIEF_DRAWS; i++)
        values[i] = *(const double *)((const char *)&belief->draws[i] + offset);
    return quantile(values, BELIEF_DRAWS, share);
}

double belief_available_bps(const struct belief *belief, double quantile_share)
{
    return member_quantile(belief, offsetof(struct load, tight.available_bps), quantile_share);
}

double belief_capacity_bps(const struct belief *belief)
{
    return member_quantile(belief, offsetof(struct load, narrow.capacity_bps), 0.5);
}

double belief_swing_bps(const struct belief *belief)
{
    return member_quantile(belief, offsetof(struct load, swing_bps), 0.5);
}

double belief_second_link_chance(const struct belief *belief)
{
    double chance = 0;
    for (size_t i = 0; i < BELIEF_DRAWS; i++) {
        const struct load *load = &belief->draws[i];
        double less = load->narrow.available_bps - load->tight.available_bps;
        chance += less > 0.05 * load->narrow.capacity_bps ? 1.0 / BELIEF_DRAWS : 0;
    }
    return chance;
}

double belief_gain(const struct belief *belief, const struct rises *rises, double rate_bps,
                   double duration, double trains)
{
    double available = 0;
    double rise = 0;
    double rise_squared = 0;
    double product = 0;
    double noise = rises->stamp_noise * rises->stamp_noise;
    for (size_t i = 0; i < BELIEF_DRAWS; i++) {
        const struct load *load = &belief->draws[i];
        struct expected_rise expected = load_expected_rise(load, rate_bps, duration);
        available += load->tight.available_bps / BELIEF_DRAWS;
        rise += expected.mean / BELIEF_DRAWS;
        rise_squared += expected.mean * expected.mean / BELIEF_DRAWS;
        product += load->tight.available_bps * expected.mean / BELIEF_DRAWS;
        noise += expected.variance / BELIEF_DRAWS;
    }
    /* The variance that a linear regression on the mean rise would explain. */
    double covariance = product - available * rise;
    return covariance * covariance / (rise_squared - rise * rise + noise / trains);
}
