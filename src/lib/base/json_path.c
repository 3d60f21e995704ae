#include "base/json_path.h"

#include "base/text.h"
#include "base/units.h"
#include "base/written_time.h"

#include <math.h>
#include <stdio.h>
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

json_t *json_at(const json_t *object, const char *path)
{
    json_t *found = (json_t *)object;
    for (path = *path ? path : NULL; found && path;) {
        char step[STEP_BYTES];
        path = take_step(path, step);
        found = child(found, step);
    }
    return found;
}

double json_number_at(const json_t *object, const char *path)
{
    const json_t *value = json_at(object, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_text_at(const json_t *object, const char *path)
{
    return json_string_value(json_at(object, path));
}

const char *json_text_or(const json_t *object, const char *path, const char *absent)
{
    const char *text = json_text_at(object, path);
    return text ? text : absent;
}

bool json_text_is(const json_t *object, const char *path, const char *wanted)
{
    const char *text = json_text_at(object, path);
    return text && strcmp(text, wanted) == 0;
}

bool json_flag_at(const json_t *object, const char *path)
{
    return json_is_true(json_at(object, path));
}

void json_put(json_t *object, const char *path, json_t *value)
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

void json_put_number(json_t *object, const char *path, double value)
{
    if (!isfinite(value))
        return;
    if ((key_quantity(path) == QUANTITY_RATE || key_quantity(path) == QUANTITY_SIZE) &&
        fabs(value) < 0x1p62) {
        json_put_count(object, path, llround(value));
        return;
    }
    double scale =
        key_quantity(path) == QUANTITY_TIME ? 1e9 : pow(10, 5 - floor(log10(fabs(value))));
    double rounded = round(value * scale) / scale;
    json_put(object, path, json_real(isfinite(rounded) ? rounded : value));
}

void json_put_count(json_t *object, const char *path, int64_t count)
{
    json_put(object, path, json_integer(count));
}

void json_put_flag(json_t *object, const char *path, bool flag)
{
    json_put(object, path, json_boolean(flag));
}

void json_put_text(json_t *object, const char *path, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        return;
    text_make_printable(copy);
    json_put(object, path, json_string(copy));
    free(copy);
}

json_t *json_object_at(json_t *object, const char *path)
{
    if (!json_at(object, path))
        json_put(object, path, json_object());
    return json_at(object, path);
}

json_t *json_append_at(json_t *object, const char *path)
{
    if (!json_at(object, path))
        json_put(object, path, json_array());
    json_t *member = json_object();
    return json_array_append_new(json_at(object, path), member) == 0 ? member : NULL;
}

void json_put_time(json_t *object, const char *path, nanos since_epoch)
{
    struct timespec time = nanos_to_timespec(MAX(since_epoch, 0));
    struct tm parts;
    char text[48];
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&time.tv_sec, &parts));
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(time.tv_nsec / MILLISECOND));
    json_put_text(object, path, text);
}

bool json_time_at(const json_t *object, const char *path, nanos *since_epoch)
{
    const char *text = json_text_at(object, path);
    struct written_time time;
    if (!text || !written_time_parse(text, DATE_ORDERS, &time) || !time.is_iso || !time.has_offset)
        return false;
    *since_epoch = written_time_in_utc(&time);
    return *since_epoch >= 0;
}
