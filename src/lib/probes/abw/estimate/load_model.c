#include "probes/abw/estimate/load_model.h"

#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

/* The sender is one of three places that can pause, with a virtual switch and the receiver. */
static const double PAUSING_PLACES = 3;
/* Waits that keep to no rule may have any mean from 10 us to 10 ms: this many factors of e. */
static const double MEAN_WAIT_RANGE = 7;
/* Trains that agree this closely share one evaluation of the model, which is most of the cost. */
static const double ALIKE_SHARE = 0.01;

static double square(double value)
{
    return value * value;
}

static double normal_density(double z)
{
    return exp(-z * z / 2) / sqrt(2 * M_PI);
}

static double utilisation(const struct link_load *link)
{
    return 1 - link->available_bps / link->capacity_bps;
}

static bool has_tight_link(const struct load *load)
{
    return load->tight.available_bps < load->narrow.available_bps;
}

/* The variance that Poisson arrivals add to a link's queue in a second. */
static double poisson_diffusion(const struct link_load *link)
{
    return utilisation(link) * CROSS_PACKET_BITS / link->capacity_bps;
}

static double path_poisson_diffusion(const struct load *load)
{
    return poisson_diffusion(&load->narrow) +
           (has_tight_link(load) ? poisson_diffusion(&load->tight) : 0);
}

/* That of Poisson arrivals, as far as the measurement allows. */
static double path_diffusion(const struct load *load, const struct wander *measured)
{
    return fmin(fmax(path_poisson_diffusion(load), measured->diffusion - measured->error),
                measured->diffusion + 2 * measured->error);
}

/* Of the maximum of a Brownian motion that ends at `z` on average, with a variance of 1. That is
 * also where a reflected one ends which started empty. */
static struct moments maximum_of_walk(double z)
{
    const double far = 4; /* beyond this the normal tails are nothing */
    if (fabs(z) > far)
        return z > 0 ? (struct moments){z + 1 / (2 * z), 1}
                     : (struct moments){-1 / (2 * z), 1 / (4 * z * z)};
    z = copysign(fmax(fabs(z), 1e-3), z);
    double below = normal_below(z);
    double density = normal_density(z);
    double mean = z * below + density + (2 * below - 1) / (2 * z);
    double second = (z * z + 2) * below + (z + 1 / z) * density - (2 * below - 1) / (2 * z * z);
    return (struct moments){mean, second - mean * mean};
}

static struct moments at_link(const struct link_load *link, double diffusion, double variation_bps,
                              double rate_bps, double duration)
{
    double capacity = link->capacity_bps;
    double drift = (rate_bps - link->available_bps) / capacity * duration;
    double walk = sqrt(diffusion * duration) + 1e-9;
    double varying = variation_bps / capacity * duration;
    double deviation = hypot(walk, varying);
    /* A train at the capacity leaves the link no time to idle, so nothing is reflected. */
    double room =
        sqrt(fmin(1, fmax(0, capacity - rate_bps) / fmax(capacity - link->available_bps, 1)));
    if (room == 0)
        return (struct moments){drift, square(deviation)};
    /* A load that differs between trains is a random drift, which is only cut off at zero. */
    double z = drift / deviation;
    struct moments unit = maximum_of_walk(z);
    double cut = z * normal_below(z) + normal_density(z);
    double reflected = deviation * (cut + (unit.mean - cut) * square(walk / deviation));
    /* The mean queue that the first packet found (Pollaczek and Khinchine), which keeps the link
     * from idling for as long. */
    double standing = fmin(diffusion * capacity / (2 * link->available_bps + 1), walk);
    double idling = reflected - fmax(drift, 0) - standing * fmin(1, link->available_bps / rate_bps);
    return (struct moments){
        .mean = fmax(drift, 0) + room * fmax(idling, 0),
        .variance = square(deviation) * (1 - room * (1 - unit.variance)) + room * square(standing),
    };
}

struct moments load_expected_growth(const struct load *load, const struct evidence *evidence,
                                    double rate_bps, double duration)
{
    double bits = rate_bps * duration;
    double diffusion = path_diffusion(load, &evidence->trends.wander);
    double entering = fmax(duration, bits / load->entry_bps);
    bool second = has_tight_link(load);
    double share = second ? poisson_diffusion(&load->narrow) / path_poisson_diffusion(load) : 1;
    struct moments growth = at_link(&load->narrow, share * diffusion,
                                    second ? 0 : load->variation_bps, bits / entering, entering);
    growth.mean += entering - duration;
    if (!second)
        return growth;
    double leaving = duration + growth.mean;
    struct moments more = at_link(&load->tight, (1 - share) * diffusion, load->variation_bps,
                                  bits / leaving, leaving);
    return (struct moments){growth.mean + more.mean, growth.variance + more.variance};
}

static bool alike(const struct trend *one, const struct trend *other)
{
    return fabs(one->rate_bps - other->rate_bps) < ALIKE_SHARE / 4 * one->rate_bps &&
           fabs(one->duration - other->duration) < ALIKE_SHARE * one->duration;
}

static double trends_log_likelihood(const struct load *load, const struct evidence *evidence)
{
    double sum = 0;
    const struct trend *modelled = NULL;
    struct moments expected = {0};
    for (size_t i = 0; i < evidence->trends.count; i++) {
        const struct trend *seen = &evidence->trends.items[i];
        if (!modelled || !alike(seen, modelled)) {
            modelled = seen;
            expected = load_expected_growth(load, evidence, seen->rate_bps, seen->duration);
        }
        double variance = expected.variance + square(seen->error);
        double z2 = square(seen->growth - expected.mean) / variance;
        sum += log((exp(-z2 / 2) + fitted.outlier_weight / (1 + z2 / 4)) / sqrt(variance));
    }
    return sum;
}

/* The mean wait of a lone packet among Poisson arrivals, if it has to wait. */
static double poisson_wait(const struct link_load *link, double probe_bps)
{
    return CROSS_PACKET_BITS / (2 * fmax(link->available_bps - probe_bps, probe_bps));
}

/* The chance that a lone packet waits less than the threshold at this link. */
static double idle_chance(const struct link_load *link, const struct waits *waits, double wait)
{
    return 1 - utilisation(link) * exp(-waits->threshold / wait);
}

/* The density of an idle share that was seen as `least`, when the truth may be up to `most`. */
static double idle_density(double expected, double least, double most, double count)
{
    /* The arcsine of the root of a share has the same variance at every share. */
    double error = 1 / (2 * sqrt(count));
    double angle = asin(sqrt(expected));
    double from = asin(sqrt(least));
    double to = fmax(asin(sqrt(fmin(most, 1))), from + error / 2);
    return (normal_below((angle - from) / error) - normal_below((angle - to) / error)) /
           (to - from);
}

/* Hosts, and links that do not matter, add short waits of their own, and pauses add long ones. So
 * either as many packets passed idle as the load allows, or some of the brief waits were not its.
 */
static double idle_likelihood(double expected, const struct evidence *evidence)
{
    const struct waits *waits = &evidence->waits;
    double idle = waits->idle_share;
    double unpaused = fmax(1 - PAUSING_PLACES * evidence->trends.pause_share, 1e-3);
    double quiet = fitted.quiet_hosts_chance;
    return quiet * idle_density(expected, idle, idle / unpaused, waits->effective) +
           (1 - quiet) *
               idle_density(expected, idle, waits->brief_share / unpaused, waits->effective) +
           fitted.outlier_weight;
}

/* Poisson arrivals wait in inverse proportion to what is available, however fast the link. Traffic
 * in bursts, or evenly spaced, keeps to no such rule, and then only the idle share tells. */
static double waits_log_likelihood(const struct load *load, const struct evidence *evidence)
{
    const struct waits *waits = &evidence->waits;
    if (waits->count == 0)
        return 0;
    const struct link_load *links[] = {&load->narrow, &load->tight};
    double seen_wait = waits->mean / fmax(1 - waits->idle_share, 1 / waits->count);
    double poisson_idle = 1;
    double other_idle = 1;
    double mean = fitted.host_wait / 2;
    for (int i = 0; i < 1 + has_tight_link(load); i++) {
        double wait = poisson_wait(links[i], waits->probe_bps);
        poisson_idle *= idle_chance(links[i], waits, wait);
        other_idle *= idle_chance(links[i], waits, fmax(wait, seen_wait));
        mean += utilisation(links[i]) * wait;
    }
    /* Exponential waits in a share u of the packets have a relative variance of 2/u - 1. */
    double error = sqrt((2 / fmax(1 - poisson_idle, 1 / waits->count) - 1) / waits->effective +
                        square(fitted.mean_wait_error) + square(fitted.host_wait / 2 / mean));
    double by_mean = normal_density(log(fmax(waits->mean, 1e-9) / mean) / error) / error;
    double chance = load->variation_bps > 0 || load->unmet_bps > 0 ? 0 : fitted.poisson_chance;
    return log(chance * by_mean * idle_likelihood(poisson_idle, evidence) +
               (1 - chance) / MEAN_WAIT_RANGE * idle_likelihood(other_idle, evidence));
}

static double diffusion_density(const struct wander *seen, double expected)
{
    double error = hypot(seen->error, fitted.diffusion_error * expected) + 1e-12;
    return normal_density((seen->diffusion - expected) / error) / error;
}

/* Where no gap shows the capacity, the wander of the trains does. A slow link that is idle and a
 * faster one under load can pass trains at the same rate, but only the second makes them wander.
 * And cross traffic gets into a back-to-back train only while that is entering the narrow link, so
 * it wanders the less, the faster it enters. Hosts can add any wander of their own. */
static double wander_log_likelihood(const struct load *load, const struct evidence *evidence)
{
    const struct wander *paced = &evidence->trends.wander;
    const struct wander *fast = &evidence->back_to_back;
    if (!evidence->capacity.unresolved || isinf(fast->error) || isinf(paced->error))
        return 0;
    double entering = evidence->capacity.bps / fmin(load->entry_bps, evidence->send_bps);
    double any = (1 - fitted.poisson_chance * fitted.quiet_hosts_chance) / MEAN_WAIT_RANGE;
    return log(diffusion_density(paced, path_poisson_diffusion(load)) +
               any / (paced->diffusion + paced->error + 1e-12)) +
           log(diffusion_density(fast, path_diffusion(load, paced) * entering) +
               any / (fast->diffusion + fast->error + 1e-12));
}

bool evidence_shows_bursts(const struct evidence *evidence)
{
    const struct waits *waits = &evidence->waits;
    /* Packet times, from the Poisson wait of half a packet time over the idle share. A link
     * that is hardly ever idle is kept so by TCP, not by chance. */
    double usual = fmax(1, fitted.burst_wait / (2 * fmax(waits->idle_share, 0.2)));
    /* Whatever hands packets over in batches makes lone ones wait too. */
    return waits->count > 0 && !evidence->dispersion.batched &&
           1 - waits->brief_share > PAUSING_PLACES * evidence->trends.pause_share &&
           waits->mean > (1 - waits->idle_share) * evidence->dispersion.gap * usual;
}

double load_log_likelihood(const struct load *load, const struct evidence *evidence)
{
    struct load met = *load;
    met.tight.available_bps += load->unmet_bps;
    met.narrow.available_bps = fmax(met.narrow.available_bps, met.tight.available_bps);
    double weight = evidence_shows_bursts(evidence) ? fitted.bursty_train_share : 1;
    return weight * trends_log_likelihood(&met, evidence) + waits_log_likelihood(load, evidence) +
           wander_log_likelihood(load, evidence);
}
