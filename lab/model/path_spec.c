#include "model/path_spec.h"

#include "base/macros.h"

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
    .cross = {.kind = CROSS_POISSON, .on = 10 * MILLISECOND, .duty = 0.5},
    .peak_bps = 10e9,
};

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit RATE[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};
static const struct unit TIME[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {0}};
static const struct unit SIZE[] = {{"", 1}, {"K", 1024}, {"M", 1024 * 1024}, {0}};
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

static bool parse_seed(const char *text, uint64_t *seed)
{
    char *end;
    *seed = strtoull(text, &end, 10);
    return end != text && !*end;
}

static bool parse_cross(const char *text, enum cross_kind *kind)
{
    static const char *const names[] = {
        [CROSS_POISSON] = "poisson", [CROSS_CONSTANT] = "constant", [CROSS_BURSTY] = "bursty"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *kind = (enum cross_kind)i;
            return true;
        }
    }
    return false;
}

static bool add_hop(struct path_spec *spec, const char *rate)
{
    if (spec->hop_count == PATH_MAX_HOPS)
        return false;
    struct hop_spec *hop = &spec->hops[spec->hop_count++];
    *hop = DEFAULT_HOP;
    return parse_rate(rate, &hop->rate_bps);
}

static bool set_hop(struct hop_spec *hop, const char *name, const char *value)
{
    if (strcmp(name, "queue") == 0)
        return parse_time(value, &hop->queue);
    if (strcmp(name, "load") == 0)
        return parse_share(value, &hop->cross.load);
    if (strcmp(name, "cross") == 0)
        return parse_cross(value, &hop->cross.kind);
    if (strcmp(name, "on") == 0)
        return parse_time(value, &hop->cross.on) && hop->cross.on >= MICROSECOND;
    if (strcmp(name, "duty") == 0)
        return parse_share(value, &hop->cross.duty) && hop->cross.duty >= 0.001;
    if (strcmp(name, "bucket") == 0)
        return parse_size(value, &hop->bucket);
    if (strcmp(name, "peak") == 0)
        return parse_rate(value, &hop->peak_bps) && hop->peak_bps >= hop->rate_bps;
    return false;
}

static bool set_path(struct path_spec *spec, const char *name, const char *value)
{
    if (strcmp(name, "rate") == 0)
        return add_hop(spec, value);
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
    if (strcmp(name, "seed") == 0)
        return parse_seed(value, &spec->seed);
    return spec->hop_count > 0 && set_hop(&spec->hops[spec->hop_count - 1], name, value);
}

static bool apply_setting(struct path_spec *spec, const char *text, size_t length)
{
    char name[64] = {0};
    if (length >= sizeof name)
        return false;
    memcpy(name, text, length);
    char *equals = strchr(name, '=');
    if (!equals)
        return false;
    *equals = '\0';
    return set_path(spec, name, equals + 1);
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

double path_capacity_bps(const struct path_spec *spec)
{
    double least = INFINITY;
    for (size_t i = 0; i < spec->hop_count; i++)
        least = fmin(least, spec->hops[i].rate_bps);
    return least;
}

double path_available_bps(const struct path_spec *spec)
{
    double least = INFINITY;
    for (size_t i = 0; i < spec->hop_count; i++)
        least = fmin(least, spec->hops[i].rate_bps * (1 - spec->hops[i].cross.load));
    return least;
}
