#include "model/path_spec.h"

#include "base/macros.h"
#include "model/cross_window.h"
#include "model/grants.h"
#include "model/wifi.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = " ,\t\n";

static const struct path_spec DEFAULT_PATH = {
    .reorder_by = 5 * MILLISECOND,
    .batch_gap = MICROSECOND,
    .seed = 1,
};

static const struct hop_spec DEFAULT_HOP = {
    .queue = 50 * MILLISECOND,
    .cross = {.kind = CROSS_POISSON,
              .on = 10 * MILLISECOND,
              .duty = 0.5,
              .flows = 3,
              .block = 65536,
              .rtt = 20 * MILLISECOND},
    .peak_bps = 10e9,
    .wifi = {.hold = 3 * MILLISECOND, .frames = 64, .airtime = 4 * MILLISECOND},
    .grants = {.period = MILLISECOND, .vary_time = 200 * MILLISECOND, .stall_gap = 5 * SECOND},
};

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit RATE[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};
static const struct unit TIME[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {0}};
static const struct unit SIZE[] = {{"", 1}, {"K", 1024}, {"M", 1024 * 1024}, {0}};
static const struct unit COUNT[] = {{"", 1}, {0}};
static const struct unit SHARE[] = {{"", 1}, {"%", 0.01}, {0}};

static bool parse_number(const char *text, const struct unit *units, double limit, double *number)
{
    char *suffix;
    double value = strtod(text, &suffix);
    for (; suffix != text && units->suffix; units++) {
        if (strcmp(suffix, units->suffix) == 0) {
            *number = value * units->factor;
            return *number >= 0 && *number <= limit;
        }
    }
    return false;
}

static bool parse_rate(const char *text, double *rate)
{
    return parse_number(text, RATE, 1e13, rate) && *rate >= 1;
}

static bool parse_share(const char *text, double *share)
{
    return parse_number(text, SHARE, 1, share);
}

static bool parse_time(const char *text, nanos *time)
{
    double seconds;
    if (!parse_number(text, TIME, 3600, &seconds))
        return false;
    *time = nanos_from_seconds(seconds);
    return true;
}

static bool parse_size(const char *text, size_t *size)
{
    double bytes;
    if (!parse_number(text, SIZE, UINT32_MAX, &bytes))
        return false;
    *size = (size_t)bytes;
    return true;
}

/* For a time that the model steps by, which must not be zero. */
static bool parse_period(const char *text, nanos *time)
{
    return parse_time(text, time) && *time >= MICROSECOND;
}

static bool parse_count(const char *text, size_t most, size_t *count)
{
    double number;
    if (!parse_number(text, COUNT, (double)most, &number) || number < 1 || number != floor(number))
        return false;
    *count = (size_t)number;
    return true;
}

static bool parse_switch(const char *text, bool *is_on)
{
    *is_on = strcmp(text, "on") == 0;
    return *is_on || strcmp(text, "off") == 0;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
    char *end;
    *seed = strtoull(text, &end, 10);
    return end != text && !*end;
}

static bool parse_cross(const char *text, enum cross_kind *kind)
{
    static const char *const names[] = {[CROSS_POISSON] = "poisson",
                                        [CROSS_CONSTANT] = "constant",
                                        [CROSS_BURSTY] = "bursty",
                                        [CROSS_BLOCKS] = "blocks",
                                        [CROSS_WINDOW] = "window"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *kind = (enum cross_kind)i;
            return true;
        }
    }
    return false;
}

static bool add_hop(struct path_spec *spec, double rate_bps)
{
    if (spec->hop_count == PATH_MAX_HOPS)
        return false;
    struct hop_spec *hop = &spec->hops[spec->hop_count++];
    *hop = DEFAULT_HOP;
    hop->rate_bps = rate_bps;
    hop->peak_bps = fmax(hop->peak_bps, rate_bps);
    return true;
}

static bool add_recorded_hop(struct path_spec *spec, const char *file_name)
{
    const struct recording *recording = recording_load(file_name);
    if (!recording || !add_hop(spec, recording_mean_bps(recording)))
        return false;
    struct hop_spec *hop = &spec->hops[spec->hop_count - 1];
    hop->link = LINK_GRANTS;
    hop->grants.recording = recording;
    return true;
}

static bool set_cross(struct cross_spec *cross, const char *name, const char *value)
{
    if (strcmp(name, "load") == 0)
        return parse_share(value, &cross->load);
    if (strcmp(name, "cross") == 0)
        return parse_cross(value, &cross->kind);
    if (strcmp(name, "on") == 0)
        return parse_period(value, &cross->on);
    if (strcmp(name, "duty") == 0)
        return parse_share(value, &cross->duty) && cross->duty >= 0.001;
    if (strcmp(name, "flows") == 0)
        return parse_count(value, CROSS_MAX_FLOWS, &cross->flows);
    if (strcmp(name, "block") == 0)
        return parse_size(value, &cross->block) && cross->block >= PATH_FULL_PACKET;
    if (strcmp(name, "window") == 0)
        return parse_size(value, &cross->window);
    if (strcmp(name, "cross-rtt") == 0)
        return parse_period(value, &cross->rtt);
    return false;
}

static bool set_wifi(struct wifi_spec *wifi, const char *name, const char *value)
{
    if (strcmp(name, "wifi") == 0)
        return parse_share(value, &wifi->neighbour) && wifi->neighbour <= 0.99;
    if (strcmp(name, "hold") == 0)
        return parse_period(value, &wifi->hold);
    if (strcmp(name, "frames") == 0)
        return parse_count(value, WIFI_MAX_FRAMES, &wifi->frames);
    if (strcmp(name, "airtime") == 0)
        return parse_period(value, &wifi->airtime);
    return false;
}

static bool set_grants(struct grant_spec *grants, const char *name, const char *value)
{
    const double most_variation = 2; /* a factor of 55 between the rates at -1 and +1 deviation */
    if (grants->recording)
        return strcmp(name, "trace-start") == 0 && parse_time(value, &grants->recording_start);
    if (strcmp(name, "grant") == 0)
        return parse_period(value, &grants->period);
    if (strcmp(name, "vary") == 0)
        return parse_number(value, SHARE, most_variation, &grants->vary);
    if (strcmp(name, "vary-time") == 0)
        return parse_period(value, &grants->vary_time);
    if (strcmp(name, "stall") == 0)
        return parse_time(value, &grants->stall);
    if (strcmp(name, "stall-gap") == 0)
        return parse_period(value, &grants->stall_gap);
    return false;
}

static bool become(struct hop_spec *hop, enum link_kind link)
{
    if (hop->link == LINK_WIRE)
        hop->link = link;
    return hop->link == link;
}

static bool set_hop(struct hop_spec *hop, const char *name, const char *value)
{
    if (strcmp(name, "queue") == 0)
        return parse_time(value, &hop->queue);
    if (strcmp(name, "bucket") == 0)
        return parse_size(value, &hop->bucket);
    if (strcmp(name, "peak") == 0)
        return parse_rate(value, &hop->peak_bps) && hop->peak_bps >= hop->rate_bps;
    if (set_wifi(&hop->wifi, name, value))
        return become(hop, LINK_WIFI);
    if (set_grants(&hop->grants, name, value))
        return become(hop, LINK_GRANTS);
    return set_cross(&hop->cross, name, value);
}

/* Refuses what the model has no exact truth for, and settings that would be ignored. */
static bool is_consistent(const struct path_spec *spec)
{
    size_t wifi_hops = 0;
    for (size_t i = 0; i < spec->hop_count; i++) {
        const struct hop_spec *hop = &spec->hops[i];
        bool is_wire = hop->link == LINK_WIRE;
        if (hop->bucket && !is_wire)
            return false;
        if (hop->cross.kind == CROSS_WINDOW && (!is_wire || hop->bucket || hop->cross.load > 0))
            return false;
        wifi_hops += hop->link == LINK_WIFI;
    }
    return wifi_hops <= 1;
}

static bool set_path(struct path_spec *spec, const char *name, const char *value)
{
    double rate_bps;
    if (strcmp(name, "rate") == 0)
        return parse_rate(value, &rate_bps) && add_hop(spec, rate_bps);
    if (strcmp(name, "trace") == 0)
        return add_recorded_hop(spec, value);
    if (strcmp(name, "delay") == 0)
        return parse_time(value, &spec->delay);
    if (strcmp(name, "rtt") == 0) {
        bool valid = parse_time(value, &spec->delay);
        spec->delay /= 2;
        return valid;
    }
    if (strcmp(name, "jitter") == 0)
        return parse_time(value, &spec->jitter);
    if (strcmp(name, "loss") == 0)
        return parse_share(value, &spec->loss);
    if (strcmp(name, "duplicate") == 0)
        return parse_share(value, &spec->duplicate);
    if (strcmp(name, "reorder") == 0)
        return parse_share(value, &spec->reorder);
    if (strcmp(name, "reorder-by") == 0)
        return parse_time(value, &spec->reorder_by);
    if (strcmp(name, "mtu") == 0)
        return parse_size(value, &spec->mtu);
    if (strcmp(name, "batch") == 0)
        return parse_time(value, &spec->batch);
    if (strcmp(name, "batch-gap") == 0)
        return parse_time(value, &spec->batch_gap);
    if (strcmp(name, "offload") == 0)
        return parse_switch(value, &spec->offload);
    if (strcmp(name, "seed") == 0)
        return parse_seed(value, &spec->seed);
    return spec->hop_count > 0 && set_hop(&spec->hops[spec->hop_count - 1], name, value);
}

static bool apply_setting(struct path_spec *spec, const char *text, size_t length)
{
    char name[PATH_MAX] = {0};
    if (length >= sizeof name)
        return false;
    memcpy(name, text, length);
    char *equals = strchr(name, '=');
    if (!equals)
        return false;
    *equals = '\0';
    return set_path(spec, name, equals + 1) && is_consistent(spec);
}

const char *path_spec_parse(struct path_spec *spec, const char *text)
{
    *spec = DEFAULT_PATH;
    for (;;) {
        text += strspn(text, SEPARATORS);
        size_t length = strcspn(text, SEPARATORS);
        if (length == 0)
            return NULL;
        if (!apply_setting(spec, text, length))
            return text;
        text += length;
    }
}

double hop_capacity_bps(const struct hop_spec *hop)
{
    if (hop->link == LINK_WIFI)
        return wifi_saturated_bps(hop);
    return hop->link == LINK_GRANTS ? grants_mean_bps(hop) : hop->rate_bps;
}

double hop_load(const struct hop_spec *hop)
{
    if (hop->cross.kind != CROSS_WINDOW)
        return hop->cross.load;
    return hop->cross.window ? cross_window_load(hop) : 0;
}

double path_capacity_bps(const struct path_spec *spec)
{
    double least = INFINITY;
    for (size_t i = 0; i < spec->hop_count; i++)
        least = fmin(least, hop_capacity_bps(&spec->hops[i]));
    return least;
}

double path_available_bps(const struct path_spec *spec)
{
    double least = INFINITY;
    for (size_t i = 0; i < spec->hop_count; i++)
        least = fmin(least, hop_capacity_bps(&spec->hops[i]) * (1 - hop_load(&spec->hops[i])));
    return least;
}
