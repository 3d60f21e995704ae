#include "estimate/abw/load_model.h"

#include "base/macros.h"

static const double OUTLIER_WEIGHT = 0.004;
static const double NORMAL_DENSITY_AT_0 = 0.3989422804;

static const double CROSS_PACKET_BITS = 8 * 1400;
static const double WAITS_WEIGHT = 0.7; /* since neighbouring trains meet the same bursts */
static const double UNEXPLAINED_WAITS_WEIGHT = 0.01;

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

double load_log_likelihood(const struct load *load, const struct rises *rises)
{
    double sum = waits_log_likelihood(load, &rises->waits);
    for (size_t i = 0; i < rises->count; i++) {
        const struct rise *seen = &rises->items[i];
        struct expected_rise expected = load_expected_rise(load, seen->rate_bps, seen->duration);
        double variance = expected.variance + square(rises->stamp_noise) + square(seen->doubt);
        double z2 = square(seen->rise - expected.mean) / variance;
        sum += log((exp(-z2 / 2) + OUTLIER_WEIGHT / (1 + z2 / 4)) / sqrt(variance));
    }
    return sum;
}
