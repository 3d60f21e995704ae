#include "format/threshold.h"

#include "base/units.h"

#include <stdio.h>
#include <string.h>

static bool parse_bound(const char *text, const char *key, double *bound)
{
    bool is_negative = *text == '-';
    text += is_negative;
    bool parsed =
        parse_number(text, bound) && (!strchr(text, '%') || key_quantity(key) == QUANTITY_RATIO);
    if (!parsed && key_quantity(key) == QUANTITY_RATE)
        parsed = parse_rate(text, bound);
    else if (!parsed && key_quantity(key) == QUANTITY_TIME)
        parsed = parse_time(text, bound);
    else if (!parsed && key_quantity(key) == QUANTITY_SIZE)
        parsed = parse_size(text, bound);
    if (parsed && is_negative)
        *bound = -*bound;
    return parsed;
}

static bool parse_range(char *range, struct threshold *threshold)
{
    const char *key = threshold->field.key;
    threshold->alerts_inside = *range == '@';
    range += threshold->alerts_inside;
    threshold->low = 0;
    threshold->high = INFINITY;
    char *colon = strchr(range, ':');
    if (!colon)
        return parse_bound(range, key, &threshold->high) && threshold->high >= 0;
    *colon = '\0';
    const char *end = colon + 1;
    if (strcmp(range, "~") == 0)
        threshold->low = -INFINITY;
    else if (*range ? !parse_bound(range, key, &threshold->low) : !*end)
        return false;
    return (!*end || parse_bound(end, key, &threshold->high)) && threshold->low <= threshold->high;
}

static bool find_metric(const char *probe, const char *name, struct threshold *threshold)
{
    threshold->direction = DIRECTIONS;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        size_t length = strlen(direction_name(direction));
        if (strncmp(name, direction_name(direction), length) == 0 && name[length] == '.') {
            threshold->direction = direction;
            name += length + 1;
            break;
        }
    }
    unsigned unfit = TRAIT_TEXT | (threshold->direction == DIRECTIONS ? 0 : TRAIT_OF_RECORD);
    struct field *field = &threshold->field;
    for (*field = (struct field){0}; field_next(layout_find(probe), field);)
        if (strcmp(field->key, name) == 0 && !(field->metric->traits & unfit))
            return true;
    return false;
}

static bool refuse_metric(const char *probe, const char *name, struct failure *failure)
{
    struct field own = {0};
    while (field_next(layout_find(probe), &own) && own.metric->probes == EVERY_PROBE)
        continue;
    return failure_set(failure, CAUSE_USAGE,
                       "%s has no number '%.100s'; name a column of --format csv, such as %s",
                       probe ? probe : "the probe", name,
                       own.metric->probes == EVERY_PROBE ? "rtt.min_s" : own.key);
}

static bool parse_one(struct threshold *threshold, const char *probe, const char *text, int length,
                      struct failure *failure)
{
    char name[200];
    bool fits = snprintf(name, sizeof name, "%.*s", length, text) < (int)sizeof name;
    char *range = fits ? strchr(name, '=') : NULL;
    if (range)
        *range++ = '\0';
    if (range && !find_metric(probe, name, threshold))
        return refuse_metric(probe, name, failure);
    return (range && parse_range(range, threshold)) ||
           failure_set(failure, CAUSE_USAGE,
                       "a threshold is METRIC=[@][LOW:][HIGH], such as rtt.min_s=50ms or "
                       "throughput_bps=100M:, not '%.*s'",
                       MIN(length, 100), text);
}

bool thresholds_parse(struct thresholds *thresholds, const char *probe, const char *text,
                      struct failure *failure)
{
    for (thresholds->count = 0; text; thresholds->count++) {
        if (thresholds->count == THRESHOLDS_MAX)
            return failure_set(failure, CAUSE_USAGE, "more than %d thresholds", THRESHOLDS_MAX);
        size_t length = strcspn(text, ",");
        if (!parse_one(&thresholds->list[thresholds->count], probe, text, (int)length, failure))
            return false;
        text = text[length] ? text + length + 1 : NULL;
    }
    return true;
}

bool threshold_applies(const struct threshold *threshold, const struct field *field,
                       enum direction direction)
{
    return strcmp(threshold->field.key, field->key) == 0 &&
           (threshold->direction == DIRECTIONS || threshold->direction == direction);
}

bool threshold_alerts(const struct threshold *threshold, double value)
{
    return (value >= threshold->low && value <= threshold->high) == threshold->alerts_inside;
}
