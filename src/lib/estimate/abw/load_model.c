#include "estimate/abw/load_model.h"

#include "base/macros.h"

enum { FACTORS_PER_LOG = 8 }; /* few enough that their product stays in range */

static const double OUTLIER_WEIGHT = 0.004;
static const double NORMAL_DENSITY_AT_0 = 0.3989422804;

static const double WAITS_WEIGHT = 0.7; /* since neighbouring trains meet the same bursts */
static const double UNEXPLAINED_WAITS_WEIGHT = 0.01;
static const double HOST_WAIT_SPREAD = 4e-6; /* seconds */
/* One short train sees less than the whole spread of a queue's waits. From random simulated paths.
 */
static const double SPREAD_SEEN = 0.85;
static const double SPREAD_DOUBT = 0.07;

static double square(double value)
{
    return value * value;
}

/* The mean of the positive part of a normal variable, less the positive part of its mean. */
static double rectification(double mean, double deviation)
{
    double z = fabs(mean) / deviation;
    if (z > 4)
        return 0;
    return deviation * (NORMAL_DENSITY_AT_0 * exp(-z * z / 2) - z * erfc(z / M_SQRT2) / 2);
}

/* What reflection adds to that, for a motion that starts at 0 and ends with this mean and
 * deviation if left free. */
static double reflection(double mean, double deviation)
{
    double z = fmax(fabs(mean) / deviation, 1e-3);
    return deviation * (z > 4 ? 1 : erf(z / M_SQRT2)) / (2 * z);
}

static struct expected_rise at_link(const struct load *load, const struct link_load *link,
                                    double rate_bps, double duration)
{
    double capacity = link->capacity_bps;
    double available = link->available_bps;
    double drift = (rate_bps - available) / capacity * duration;
    double wander = sqrt(load->diffusion * duration) + 1e-9;
    double deviation = sqrt(square(wander) + square(load->swing_bps / capacity * duration));

    /* The queue that the first packet found, on average. */
    double standing = load->diffusion * capacity / (2 * fmax(available, 0.1 * capacity));
    double head_start = standing * fmin(1, fmax(available, 0.1 * capacity) / rate_bps);
    double from_idling = rectification(drift, deviation) + reflection(drift, wander) - head_start;
    /* A train at the capacity leaves the link no time to idle. */
    double room = sqrt(fmin(1, fmax(0, capacity - rate_bps) / fmax(capacity - available, 1)));

    /* Fits the deviation of a reflected motion, as a share of that of a free one. */
    double z = drift / deviation + 0.2;
    double share = 1 - room * 0.45 * (1 - z / sqrt(z * z + 2.5));
    return (struct expected_rise){
        .mean = fmax(drift, 0) + room * fmax(from_idling, 0),
        .variance = square(share * deviation) + room * square(fmin(standing, wander)),
    };
}

struct expected_rise load_expected_rise(const struct load *load, double rate_bps, double duration)
{
    struct expected_rise narrow = at_link(load, &load->narrow, rate_bps, duration);
    if (load->tight.available_bps >= load->narrow.available_bps)
        return narrow;
    /* Each link slows the train for the next, so the rises do not add up. */
    struct expected_rise tight = at_link(load, &load->tight, rate_bps, duration);
    return (struct expected_rise){fmax(narrow.mean, tight.mean),
                                  fmax(narrow.variance, tight.variance)};
}

/* The chance that a lone packet waits less than `least_wait` at this link. */
static double passing_chance(const struct link_load *link, double least_wait)
{
    double busy = 1 - link->available_bps / link->capacity_bps;
    double mean_wait = CROSS_PACKET_BITS / (2 * fmax(link->available_bps, 1));
    return 1 - busy * exp(-least_wait / mean_wait);
}

static double waits_log_likelihood(const struct load *load, const struct waits *waits)
{
    double chance = passing_chance(&load->narrow, waits->least_wait);
    if (load->tight.available_bps < load->narrow.available_bps)
        chance *= passing_chance(&load->tight, waits->least_wait);
    /* Noisy hosts and links that do not matter add waits, so only a share of those that should pass
     * are seen to. Too few waits are therefore stronger evidence than too many. */
    static const struct {
        double share, weight;
    } noises[] = {{1, 0.55}, {0.7, 0.3}, {0.45, 0.15}};
    double count = waits->waited + waits->passed;
    double seen = fmin(fmax(waits->passed / fmax(count, 1), 0.02), 0.98);
    double likelihood = seen < chance ? UNEXPLAINED_WAITS_WEIGHT : UNEXPLAINED_WAITS_WEIGHT / 10;
    for (size_t i = 0; i < COUNT_OF(noises); i++) {
        double expected = fmin(fmax(noises[i].share * chance, 0.02), 0.98);
        double divergence =
            seen * log(seen / expected) + (1 - seen) * log((1 - seen) / (1 - expected));
        likelihood += noises[i].weight * exp(-WAITS_WEIGHT * count * divergence);
    }
    return log(likelihood);
}

/* As `spread` in struct waits. */
static double wait_spread(const struct link_load *link, double probe_bps)
{
    double busy = 1 - link->available_bps / link->capacity_bps;
    double free_bps = fmax(link->available_bps - probe_bps, 0.2 * link->available_bps + 1);
    return SPREAD_SEEN * CROSS_PACKET_BITS / (2 * free_bps) *
           fmin(1, busy / (1 - WAITS_BASE_QUANTILE));
}

/* Random arrivals wait in inverse proportion to what is free, however fast the link. Traffic in
 * bursts, or evenly spaced, keeps to no such rule, and then the waits say nothing. */
static double spread_log_likelihood(const struct load *load, const struct waits *waits)
{
    if (waits->sparse_count == 0)
        return 0;
    double expected = wait_spread(&load->narrow, waits->sparse_bps);
    if (load->tight.available_bps < load->narrow.available_bps)
        expected = hypot(expected, wait_spread(&load->tight, waits->sparse_bps));
    double variance = 1.8 / waits->sparse_count + square(SPREAD_DOUBT);
    double miss = log((waits->spread + HOST_WAIT_SPREAD / 2) /
                      (hypot(expected, HOST_WAIT_SPREAD) + HOST_WAIT_SPREAD / 2));
    variance += square(HOST_WAIT_SPREAD / (waits->spread + HOST_WAIT_SPREAD));
    bool steady = load->swing_bps < 0.1 * load->narrow.capacity_bps;
    return log((steady ? exp(-miss * miss / (2 * variance)) : 0) + (steady ? 0.02 : 0.1));
}

/* The trains of one round are nearly the same, and the model is most of the cost of a fit. */
static bool alike(const struct rise *one, const struct rise *other)
{
    return fabs(one->rate_bps - other->rate_bps) < 0.002 * one->rate_bps &&
           fabs(one->duration - other->duration) < 0.005 * one->duration;
}

double load_log_likelihood(const struct load *load, const struct rises *rises)
{
    double sum =
        waits_log_likelihood(load, &rises->waits) + spread_log_likelihood(load, &rises->waits);
    double product = 1;
    const struct rise *modelled = NULL;
    struct expected_rise expected = {0};
    for (size_t i = 0; i < rises->count; i++) {
        const struct rise *seen = &rises->items[i];
        if (!modelled || !alike(seen, modelled)) {
            modelled = seen;
            expected = load_expected_rise(load, seen->rate_bps, seen->duration);
        }
        double variance = expected.variance + square(rises->stamp_noise) + square(seen->doubt);
        double z2 = square(seen->rise - expected.mean) / variance;
        product *= (exp(-z2 / 2) + OUTLIER_WEIGHT / (1 + z2 / 4)) / sqrt(variance);
        if (i % FACTORS_PER_LOG == FACTORS_PER_LOG - 1) {
            sum += log(product);
            product = 1;
        }
    }
    return sum + log(product);
}
