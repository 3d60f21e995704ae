#include "simulation/abw_families.h"

#include "base/macros.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double between(struct random *random, double low, double high)
{
    return low + (high - low) * random_uniform(random);
}

static double log_between(struct random *random, double low, double high)
{
    return exp(between(random, log(low), log(high)));
}

static nanos time_between(struct random *random, double low, double high)
{
    return nanos_from_seconds(log_between(random, low, high));
}

static struct hop_spec hop(double rate_bps, double load)
{
    return (struct hop_spec){
        .rate_bps = rate_bps,
        .queue = MAX(50 * MILLISECOND, nanos_from_seconds(8 * 12000 / rate_bps)),
        .cross = {.kind = CROSS_POISSON, .load = load},
    };
}

/* The sender's own link, then the narrow one. */
static struct hop_spec *set_narrow(struct abw_scenario *scenario, struct random *random,
                                   double slowest, double fastest)
{
    /* Gigabit paths, whose first link is no faster, are common. */
    double rate = fmin(log_between(random, slowest, 1.5 * fastest), fastest);
    scenario->path.hop_count = 2;
    scenario->path.hops[0] = hop(fmax(1e9, rate), 0);
    scenario->path.hops[1] = hop(rate, between(random, 0.05, 0.8));
    return &scenario->path.hops[1];
}

static void one_link(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 8e6, 1e9);
}

static void idle(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 8e6, 1e9)->cross.load = 0;
}

static void constant_load(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 8e6, 1e9)->cross.kind = CROSS_CONSTANT;
}

static void slow(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 0.4e6, 4e6);
}

static void bursty(struct abw_scenario *scenario, struct random *random)
{
    struct cross_spec *cross = &set_narrow(scenario, random, 20e6, 1e9)->cross;
    cross->kind = CROSS_BURSTY;
    cross->load = between(random, 0.2, 0.6);
    cross->duty = between(random, 0.65, 0.9);
    cross->on = time_between(random, 0.01, 0.15);
}

static void many_sources(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 20e6, 1e9)->cross.load = between(random, 0.2, 0.65);
    scenario->sources.count = (size_t)log_between(random, 6, MOST_SOURCES);
    scenario->sources.duty = between(random, 0.15, 0.5);
    scenario->sources.burst_packets = log_between(random, 15, 150);
}

/* A faster link has less free than the narrow one, before it or after it. */
static void two_links(struct abw_scenario *scenario, struct random *random)
{
    struct hop_spec narrow = hop(log_between(random, 30e6, 300e6), between(random, 0, 0.3));
    double available = narrow.rate_bps * (1 - narrow.cross.load) * between(random, 0.4, 0.9);
    double rate = fmin(narrow.rate_bps * log_between(random, 1.5, 6), 1e9);
    size_t narrow_at = 1 + random_next(random) % 2;
    scenario->path.hop_count = 3;
    scenario->path.hops[0] = hop(1e9, 0);
    scenario->path.hops[narrow_at] = narrow;
    scenario->path.hops[3 - narrow_at] = hop(rate, 1 - available / rate);
}

/* The same, with a link that is much faster and nearly full. */
static void full_link(struct abw_scenario *scenario, struct random *random)
{
    two_links(scenario, random);
    struct hop_spec *hops = scenario->path.hops;
    size_t fast_at = hops[1].rate_bps > hops[2].rate_bps ? 1 : 2;
    double available = path_available_bps(&scenario->path);
    double rate = fmin(hops[3 - fast_at].rate_bps * log_between(random, 3, 7), 1e9);
    hops[fast_at] = hop(rate, 1 - available / rate);
}

static void batched(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 200e6, 1e9)->cross.load = between(random, 0, 0.6);
    scenario->path.batch = time_between(random, 50e-6, 300e-6);
    scenario->path.batch_gap = time_between(random, 0.5e-6, 5e-6);
}

static void lossy(struct abw_scenario *scenario, struct random *random)
{
    one_link(scenario, random);
    scenario->path.loss = log_between(random, 0.003, 0.05);
}

static void reordering(struct abw_scenario *scenario, struct random *random)
{
    one_link(scenario, random);
    scenario->path.reorder = log_between(random, 0.003, 0.03);
    scenario->path.reorder_by = time_between(random, 200e-6, 5e-3);
    scenario->path.duplicate = 0.01;
}

static void shallow(struct abw_scenario *scenario, struct random *random)
{
    struct hop_spec *narrow = set_narrow(scenario, random, 8e6, 1e9);
    narrow->queue = nanos_from_seconds(log_between(random, 8, 40) * 12000 / narrow->rate_bps);
}

static void small_mtu(struct abw_scenario *scenario, struct random *random)
{
    one_link(scenario, random);
    scenario->path.mtu = (size_t)between(random, 1280, 1499);
    scenario->limits.packet_size = scenario->path.mtu;
}

static void stepped_clock(struct abw_scenario *scenario, struct random *random)
{
    one_link(scenario, random);
    scenario->hosts.clock_step = time_between(random, 1e-3, 10);
    scenario->hosts.skew = between(random, -500e-6, 500e-6);
}

static void paused(struct abw_scenario *scenario, struct random *random)
{
    one_link(scenario, random);
    if (random_next(random) % 4 == 0)
        scenario->path.hops[1].cross.load = 0;
    scenario->hosts.pause = time_between(random, 200e-6, 5e-3);
    scenario->hosts.pause_share = log_between(random, 0.01, 0.2);
    scenario->hosts.cold_start = time_between(random, 5e-6, 30e-6);
}

static void noisy_timestamps(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 20e6, 1e9)->cross.load = between(random, 0, 0.6);
    scenario->hosts.wake_time = time_between(random, 15e-6, 400e-6);
    scenario->hosts.send_cost = time_between(random, 2e-6, 10e-6);
}

static void shaped(struct abw_scenario *scenario, struct random *random)
{
    struct hop_spec *shaper = set_narrow(scenario, random, 2e6, 150e6);
    shaper->cross.load = random_next(random) % 2 ? 0 : between(random, 0.1, 0.4);
    shaper->bucket = (size_t)log_between(random, shaper->cross.load > 0 ? 16384 : 2048, 262144);
    shaper->peak_bps = 1e9;
    shaper->queue = MAX(shaper->queue, nanos_from_seconds(20 * 12000 / shaper->rate_bps));
}

static void parse_path(struct abw_scenario *scenario, const char *format, ...) PRINTF_LIKE(2);

/* Keeps the seed and the delay that every family draws. */
static void parse_path(struct abw_scenario *scenario, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct path_spec drawn = scenario->path;
    if (path_spec_parse(&scenario->path, text))
        abort();
    scenario->path.seed = drawn.seed;
    scenario->path.delay = drawn.delay;
}

/* The costs of a send are those that `scripts/bench abw-speed` measures. */
static void offloading_hosts(struct abw_scenario *scenario, struct random *random)
{
    scenario->limits.offload = true;
    scenario->hosts.send_cost = time_between(random, 4e-6, 5e-6);
    scenario->hosts.segment_cost = time_between(random, 190e-9, 230e-9);
    scenario->hosts.timestamp_jitter = 100;
}

/* The sender's own link is as fast as the narrow one, or the next speed up. */
static void set_fast(struct abw_scenario *scenario, struct random *random, size_t speed)
{
    static const double rates[] = {2.5e9, 5e9, 10e9, 25e9, 40e9, 100e9, 100e9};
    double load = random_next(random) % 5 ? between(random, 0.05, 0.8) : 0;
    parse_path(scenario, "rate=%g rate=%g load=%g batch=%g batch-gap=0",
               rates[speed + random_next(random) % 2], rates[speed], load,
               log_between(random, 15e-6, 60e-6));
    offloading_hosts(scenario, random);
}

static void fast(struct abw_scenario *scenario, struct random *random)
{
    set_fast(scenario, random, random_next(random) % 4);
}

/* A switch with 30 KB to 1 MB of buffer, which a train overflows in well under a millisecond. */
static void fast_shallow(struct abw_scenario *scenario, struct random *random)
{
    fast(scenario, random);
    struct hop_spec *narrow = &scenario->path.hops[1];
    narrow->queue = nanos_from_seconds(8 * log_between(random, 30e3, 1e6) / narrow->rate_bps);
}

static void fast_40(struct abw_scenario *scenario, struct random *random)
{
    set_fast(scenario, random, 4);
}

static void fast_100(struct abw_scenario *scenario, struct random *random)
{
    set_fast(scenario, random, 5);
}

static void fast_100_faster_hosts(struct abw_scenario *scenario, struct random *random)
{
    fast_100(scenario, random);
    scenario->hosts.send_cost /= 5;
    scenario->hosts.segment_cost /= 5;
}

/* Without offload, jumbo packets carry one thread up to about 25 Gbit/s. */
static void jumbo(struct abw_scenario *scenario, struct random *random)
{
    set_fast(scenario, random, 1 + random_next(random) % 2);
    scenario->path.batch_gap = time_between(random, 0.2e-6, 0.4e-6);
    scenario->limits = (struct plan_limits){.packet_size = 9000, .start_small = true};
}

/* A sender without offload, a receiver that is short of processor time, or a tiny socket buffer. */
static void slow_hosts(struct abw_scenario *scenario, struct random *random)
{
    set_fast(scenario, random, 2 + random_next(random) % 3);
    scenario->path.hops[1].cross.load /= 4;
    uint64_t fault = random_next(random) % 3;
    scenario->limits.offload = fault != 0;
    if (fault == 1)
        scenario->hosts.receive_cost = time_between(random, 1.8e-6, 4e-6);
    if (fault == 2)
        scenario->hosts.socket_bytes = (size_t)between(random, 30e3, 60e3);
}

static void batched_pairs(struct abw_scenario *scenario, struct random *random)
{
    if (random_next(random) % 2) {
        fast(scenario, random);
    } else {
        batched(scenario, random);
        scenario->limits.offload = true;
    }
    scenario->limits.pairs = 20;
}

static void wifi(struct abw_scenario *scenario, struct random *random)
{
    double neighbour = random_next(random) % 2 ? between(random, 0.1, 0.5) : 0;
    parse_path(scenario, "rate=1G rate=%g wifi=%g hold=%g frames=%d queue=200ms",
               log_between(random, 50e6, 870e6), neighbour, between(random, 1e-3, 3e-3),
               random_next(random) % 2 ? 64 : 32);
    scenario->limits.offload = true;
}

static void wifi_behind_wire(struct abw_scenario *scenario, struct random *random)
{
    parse_path(scenario, "rate=1G rate=%g load=%g queue=100ms rate=%g wifi=%g hold=%g",
               log_between(random, 15e6, 100e6), between(random, 0, 0.5),
               log_between(random, 400e6, 870e6), between(random, 0.2, 0.6),
               between(random, 1e-3, 3e-3));
    scenario->limits.offload = true;
}

/* A cable upstream: half of them also have the subscriber's rate in a token bucket. */
static void grants(struct abw_scenario *scenario, struct random *random)
{
    double rate = log_between(random, 5e6, 50e6);
    double period = between(random, 1.5e-3, 4e-3);
    if (random_next(random) % 2)
        parse_path(scenario, "rate=1G rate=%g grant=%g queue=200ms", rate, period);
    else
        parse_path(scenario, "rate=1G rate=%g queue=200ms rate=%g bucket=%.0f queue=200ms batch=%g",
                   rate * between(random, 1.4, 3), rate, log_between(random, 8e3, 64e3), period);
    scenario->limits.offload = true;
}

static void cellular(struct abw_scenario *scenario, struct random *random)
{
    parse_path(scenario, "rate=1G rate=%g queue=1s grant=%g vary=%g vary-time=%g stall=%g",
               log_between(random, 3e6, 100e6), log_between(random, 1e-3, 8e-3),
               between(random, 0.15, 0.6), log_between(random, 0.03, 1),
               random_next(random) % 3 ? 0 : between(random, 0.1, 1));
    scenario->limits.offload = true;
}

/* Buckets of up to 256 KB, of which the wire in front can empty the largest. */
static void policed(struct abw_scenario *scenario, struct random *random)
{
    parse_path(scenario, "rate=1G rate=%g bucket=%.0f queue=0", log_between(random, 2e6, 400e6),
               log_between(random, 8192, 262144));
}

/* A policer that other traffic uses too, or beside random loss, or beside a Wi-Fi link. */
static void policed_unclear(struct abw_scenario *scenario, struct random *random)
{
    double rate = log_between(random, 5e6, 80e6);
    double bucket = log_between(random, 24576, 131072);
    uint64_t kind = random_next(random) % 4;
    if (kind == 0)
        parse_path(scenario, "rate=1G rate=%g bucket=%.0f queue=0 load=%g", rate, bucket,
                   between(random, 0.1, 0.6));
    else if (kind == 1)
        parse_path(scenario, "rate=1G rate=%g bucket=%.0f queue=0 loss=%g", rate, bucket,
                   log_between(random, 0.003, 0.03));
    else if (kind == 2)
        parse_path(scenario, "rate=1G rate=%g bucket=%.0f queue=0 rate=600M wifi=0.1", rate,
                   bucket);
    else
        parse_path(scenario, "rate=1G rate=600M wifi=0.1 rate=%g bucket=%.0f queue=0", rate,
                   bucket);
}

/* Between a policer and a shaper: most of a train is dropped, and the rest waits for tokens. */
static void shaped_short_queue(struct abw_scenario *scenario, struct random *random)
{
    double rate = log_between(random, 2e6, 200e6);
    parse_path(scenario, "rate=1G rate=%g bucket=%.0f queue=%g", rate,
               log_between(random, 3000, 131072), log_between(random, 1, 20) * 12000 / rate);
    scenario->limits.offload = random_next(random) % 2;
}

static void blocks(struct abw_scenario *scenario, struct random *random)
{
    parse_path(scenario, "rate=1G rate=%g load=%g cross=blocks flows=%d peak=1G queue=200ms",
               log_between(random, 30e6, 300e6), between(random, 0.15, 0.7),
               1 + (int)(random_next(random) % 6));
}

/* From a fifth of the link to a standing queue. */
static void windows(struct abw_scenario *scenario, struct random *random)
{
    double rate = log_between(random, 30e6, 300e6);
    double rtt = between(random, 0.015, 0.05);
    parse_path(scenario, "rate=1G rate=%g cross=window cross-rtt=%g window=%.0f queue=100ms", rate,
               rtt, rate / 8 * rtt * between(random, 0.2, 1.4));
}

static void pairs(struct abw_scenario *scenario, struct random *random)
{
    set_narrow(scenario, random, 0.4e6, 1e9)->cross.load = between(random, 0, 0.75);
    scenario->limits.pairs = 20;
}

static void radio_pairs(struct abw_scenario *scenario, struct random *random)
{
    void (*const links[])(struct abw_scenario *, struct random *) = {wifi, grants, cellular};
    links[random_next(random) % COUNT_OF(links)](scenario, random);
    scenario->limits.pairs = 20;
    /* So few packets outlast no bucket, and their result says so. */
    scenario->path.hop_count = 2;
}

static void paused_pairs(struct abw_scenario *scenario, struct random *random)
{
    paused(scenario, random);
    scenario->limits.pairs = 20;
}

static const struct abw_family families[] = {
    {"idle", idle},
    {"one-link", one_link},
    {"constant-load", constant_load},
    {"bursty", bursty},
    {"many-sources", many_sources},
    {"two-links", two_links},
    {"full-link", full_link},
    {"batched", batched},
    {"slow", slow},
    {"lossy", lossy},
    {"reordering", reordering},
    {"shallow-queue", shallow},
    {"small-mtu", small_mtu},
    {"stepped-clock", stepped_clock},
    {"paused", paused},
    {"noisy-timestamps", noisy_timestamps},
    {"shaped", shaped},
    {"policed", policed},
    {"policed-unclear", policed_unclear},
    {"shaped-short-queue", shaped_short_queue},
    {"fast", fast},
    {"fast-shallow", fast_shallow},
    {"40G", fast_40},
    {"100G", fast_100},
    {"100G-faster-hosts", fast_100_faster_hosts},
    {"jumbo", jumbo},
    {"slow-hosts", slow_hosts},
    {"wifi", wifi},
    {"wifi-behind-wire", wifi_behind_wire},
    {"grants", grants},
    {"cellular", cellular},
    {"blocks", blocks},
    {"windows", windows},
    {"pairs", pairs},
    {"batched-pairs", batched_pairs},
    {"radio-pairs", radio_pairs},
    {"paused-pairs", paused_pairs},
};

const struct abw_family *abw_family_at(size_t index)
{
    return index < COUNT_OF(families) ? &families[index] : NULL;
}

const struct abw_family *abw_family_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strcmp(families[i].name, name) == 0)
            return &families[i];
    return NULL;
}

struct abw_scenario abw_family_member(const struct abw_family *family, uint64_t seed)
{
    struct random random = {seed};
    struct abw_scenario scenario = {.limits.packet_size = 1500};
    scenario.path.seed = random_next(&random);
    scenario.path.delay = time_between(&random, 1e-3, 60e-3);
    scenario.hosts.send_cost = time_between(&random, 1.5e-6, 5e-6);
    scenario.hosts.timestamp_jitter = time_between(&random, 0.1e-6, 1e-6);
    scenario.hosts.skew = between(&random, -50e-6, 50e-6);
    family->vary(&scenario, &random);
    return scenario;
}
