#include "exec/picks.h"

#include "base/units.h"
#include "format/fields.h"

#include <stdio.h>
#include <string.h>

struct pick {
    char key[112]; /* a path in the record */
    char path[256];
    double factor;
};

/* The others are what sonde-exec itself measures. */
static bool can_pick(const struct field *field)
{
    if (field->metric->traits & TRAIT_OF_RECORD)
        return strncmp(field->key, "rtt.", 4) == 0;
    return field->metric->probes != EVERY_PROBE && !(field->metric->traits & TRAIT_TEXT);
}

static void name_key(struct pick *pick, const struct field *field, enum direction direction)
{
    bool is_whole = field->metric->traits & TRAIT_OF_RECORD;
    snprintf(pick->key, sizeof pick->key, "%s%s%s", is_whole ? "" : direction_name(direction),
             is_whole ? "" : ".", field->key);
}

static bool find_key(struct pick *pick, const char *name, enum direction usual)
{
    for (struct field field = {0}; field_next(layout_find("exec"), &field);)
        for (enum direction direction = FORWARD; can_pick(&field) && direction < DIRECTIONS;
             direction++) {
            name_key(pick, &field, direction);
            if (strcmp(name, pick->key) == 0 ||
                (direction == usual && strcmp(name, field.key) == 0))
                return true;
        }
    return false;
}

static bool parse_pick(const char *text, enum direction direction, struct pick *pick,
                       struct failure *failure)
{
    char name[sizeof pick->path];
    bool fits = snprintf(name, sizeof name, "%s", text) < (int)sizeof name;
    char *path = fits ? strchr(name, '=') : NULL;
    char *factor = path ? strrchr(path, '*') : NULL;
    if (path)
        *path++ = '\0';
    if (factor)
        *factor++ = '\0';
    pick->factor = 1;
    if (!path || !*path || (factor && !(parse_number(factor, &pick->factor) && pick->factor > 0)))
        return failure_set(failure, CAUSE_USAGE,
                           "--metric takes KEY=PATH[*FACTOR], such as "
                           "throughput_bps=speed_download*8, not '%.100s'",
                           text);
    snprintf(pick->path, sizeof pick->path, "%s", path + (*path == '.'));
    return find_key(pick, name, direction) ||
           failure_set(failure, CAUSE_USAGE,
                       "--metric has no key '%.100s'; sonde-exec(1) lists them, such as "
                       "throughput_bps, loss_ratio and rtt.min_s",
                       name);
}

bool picks_validate(const struct option_list *picks, struct failure *failure)
{
    struct pick pick;
    for (size_t i = 0; i < picks->count; i++)
        if (!parse_pick(picks->items[i], FORWARD, &pick, failure))
            return false;
    return true;
}

/* `*found` stays NULL if no document has the path, or if it is null there. */
static bool find_value(const json_t *documents, const char *path, const json_t **found,
                       struct failure *failure)
{
    json_each (index, document, documents) {
        const json_t *value = json_object_get(document, path);
        value = value ? value : json_at(document, path);
        if (!value || json_is_null(value))
            continue;
        if (*found)
            return failure_set(failure, CAUSE_INPUT,
                               "several JSON documents have %s; a record takes one result", path);
        *found = value;
    }
    return true;
}

static bool set_figure(const struct pick *pick, const json_t *value, json_t *figures,
                       struct failure *failure)
{
    double number = json_number_value(value);
    const char *text = json_string_value(value);
    /* In a string, "5%" would be scaled twice by a factor that expects 5. */
    if (!json_is_number(value) && !(text && !strchr(text, '%') && parse_number(text, &number)))
        return failure_set(failure, CAUSE_INPUT, "%s is not a plain number%s%.40s", pick->path,
                           text ? ": " : "", text ? text : "");
    number *= pick->factor;
    bool is_share = key_ends_in(pick->key, "loss_ratio");
    if (number < 0 || number > (is_share ? 1 : 0x1p62))
        return failure_set(failure, CAUSE_INPUT, "%s gives %g, which %s cannot be%s", pick->path,
                           number, pick->key,
                           is_share && number > 1 ? "; for a percentage, add *0.01" : "");
    if (number == floor(number) && key_quantity(pick->key) != QUANTITY_TIME &&
        key_quantity(pick->key) != QUANTITY_RATIO)
        json_put_count(figures, pick->key, (int64_t)number);
    else
        json_put_number(figures, pick->key, number);
    return true;
}

static bool take(const struct pick *pick, bool is_required, const json_t *documents,
                 json_t *figures, struct failure *failure)
{
    const json_t *value = NULL;
    if (!find_value(documents, pick->path, &value, failure))
        return false;
    if (value)
        return set_figure(pick, value, figures, failure);
    return !is_required || failure_set(failure, CAUSE_INPUT, "the JSON has no %s", pick->path);
}

static void take_own_keys(const json_t *documents, enum direction usual, json_t *figures,
                          struct failure *failure)
{
    struct pick pick = {.factor = 1};
    for (struct field field = {0}; field_next(layout_find("exec"), &field);)
        for (enum direction direction = FORWARD; can_pick(&field) && direction <= DIRECTIONS;
             direction++) {
            name_key(&pick, &field, direction == DIRECTIONS ? usual : direction);
            snprintf(pick.path, sizeof pick.path, "%s",
                     direction == DIRECTIONS ? field.key : pick.key);
            take(&pick, false, documents, figures, failure);
        }
    if (json_object_size(figures) == 0)
        failure_set(failure, CAUSE_INPUT,
                    "the JSON has none of Sonde's keys, such as throughput_bps; say where the "
                    "figures are with --metric KEY=PATH");
}

bool picks_apply(const struct option_list *picks, const json_t *documents, enum direction direction,
                 json_t *record, struct failure *failure)
{
    json_t *figures = json_object();
    if (picks->count == 0)
        take_own_keys(documents, direction, figures, failure);
    struct pick pick;
    for (size_t i = 0; i < picks->count; i++)
        if (parse_pick(picks->items[i], direction, &pick, failure))
            take(&pick, true, documents, figures, failure);
    if (!has_failed(failure))
        json_object_update(record, figures);
    json_decref(figures);
    return !has_failed(failure);
}
