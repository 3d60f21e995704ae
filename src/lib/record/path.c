/* Reading and writing a record's members by dotted path. */
#include "record/record.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEP_BYTES = 128 };

/* Copies the first step of `path`, and returns the rest: NULL after the last step. */
static const char *take_step(const char *path, char step[STEP_BYTES])
{
    size_t length = strcspn(path, ".");
    size_t kept = MIN(length, STEP_BYTES - 1);
    memcpy(step, path, kept);
    step[kept] = '\0';
    return path[length] ? path + length + 1 : NULL;
}

static json_t *child(const json_t *parent, const char *step)
{
    if (!json_is_array(parent))
        return json_object_get(parent, step);
    bool is_index = *step && step[strspn(step, "0123456789")] == '\0';
    return is_index ? json_array_get(parent, strtoul(step, NULL, 10)) : NULL;
}

json_t *record_get(const json_t *object, const char *path)
{
    json_t *found = (json_t *)object;
    for (path = *path ? path : NULL; found && path;) {
        char step[STEP_BYTES];
        path = take_step(path, step);
        found = child(found, step);
    }
    return found;
}

double record_number(const json_t *object, const char *path)
{
    const json_t *value = record_get(object, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *record_text(const json_t *object, const char *path)
{
    return json_string_value(record_get(object, path));
}

bool record_text_is(const json_t *object, const char *path, const char *wanted)
{
    const char *text = record_text(object, path);
    return text && strcmp(text, wanted) == 0;
}

bool record_flag(const json_t *object, const char *path)
{
    return json_is_true(record_get(object, path));
}

void record_set_json(json_t *object, const char *path, json_t *value)
{
    if (!value)
        return;
    char step[STEP_BYTES];
    while ((path = take_step(path, step))) {
        if (!child(object, step))
            json_object_set_new(object, step, json_object());
        object = child(object, step);
    }
    json_object_set_new(object, step, value);
}

bool key_has_unit(const char *key, const char *unit)
{
    size_t length = strlen(key);
    size_t unit_length = strlen(unit);
    if (length < unit_length || strcmp(key + length - unit_length, unit) != 0)
        return false;
    return length == unit_length || strchr("_.", key[length - unit_length - 1]);
}

void record_set(json_t *object, const char *path, double value)
{
    if (!isfinite(value))
        return;
    if ((key_has_unit(path, "bps") || key_has_unit(path, "bytes")) && fabs(value) < 0x1p62) {
        record_set_count(object, path, llround(value));
        return;
    }
    double scale = key_has_unit(path, "s") ? 1e9 : pow(10, 5 - floor(log10(fabs(value))));
    double rounded = round(value * scale) / scale;
    record_set_json(object, path, json_real(isfinite(rounded) ? rounded : value));
}

void record_set_count(json_t *object, const char *path, int64_t count)
{
    record_set_json(object, path, json_integer(count));
}

void record_set_flag(json_t *object, const char *path, bool flag)
{
    record_set_json(object, path, json_boolean(flag));
}

void record_set_text(json_t *object, const char *path, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        return;
    text_make_printable(copy);
    record_set_json(object, path, json_string(copy));
    free(copy);
}

json_t *record_object(json_t *object, const char *path)
{
    if (!record_get(object, path))
        record_set_json(object, path, json_object());
    return record_get(object, path);
}

json_t *record_append(json_t *object, const char *path)
{
    if (!record_get(object, path))
        record_set_json(object, path, json_array());
    json_t *member = json_object();
    return json_array_append_new(record_get(object, path), member) == 0 ? member : NULL;
}
