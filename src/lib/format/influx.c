/* InfluxDB's line protocol: a point for each direction. */
#include "format/format.h"

#include "format/fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TAG_SEPARATORS ",= "

/* Servers disagree on a backslash in a tag that could be read as an escape, and InfluxDB has no
 * way to write one at the end. */
static bool is_ambiguous(const char *at)
{
    return *at == '\\' && strchr(TAG_SEPARATORS "\\", at[1]);
}

static bool fits_a_tag(const char *value)
{
    while (*value && !is_ambiguous(value))
        value++;
    return !*value;
}

static void add_tags(struct text *text, json_t *tags)
{
    json_each_member (name, value, tags) {
        const char *at = json_string_value(value);
        if (*at)
            text_add(text, ",%s=", name);
        for (; *at; at++)
            if (is_ambiguous(at))
                text_add(text, "%%5C");
            else
                text_add(text, "%s%c", strchr(TAG_SEPARATORS, *at) ? "\\" : "", *at);
    }
}

static void add_string(struct text *text, const char *prefix, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    text_add(text, ",%s%s=", prefix, name);
    text_add_quoted(text, value);
}

/* Every number is a float, because a field whose type changes is refused. */
static void add_metrics(struct text *text, const json_t *record, const struct layout *layout,
                        enum direction direction)
{
    for (struct field field = {0}; field_next(layout, &field);) {
        const json_t *value = field_value(&field, record, direction);
        if (json_is_string(value)) {
            add_string(text, "", field.key, json_string_value(value));
        } else if (value) {
            text_add(text, ",%s=", field.key);
            text_add_number(text, value);
        }
    }
}

static void add_words(struct text *text, const json_t *record, json_t *tags,
                      enum direction direction)
{
    static const char *const keys[][2] = {{"status", "status"},
                                          {"error_code", "error.code"},
                                          {"message", "error.message"},
                                          {"id", "id"},
                                          {"group", "group"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_string(text, "", keys[i][0], json_text_at(record, keys[i][1]));
    char *findings = record_findings_text(record, direction);
    add_string(text, "", "findings", findings);
    free(findings);

    json_each_member (name, value, tags)
        if (!fits_a_tag(json_string_value(value)))
            add_string(text, "exact_", name, json_string_value(value));
}

void write_influx(struct text *text, const json_t *record)
{
    const char *probe = record_text(record, KEY_PROBE);
    const struct layout *layout = layout_find(probe);
    char measurement[64];
    snprintf(measurement, sizeof measurement, "sonde_%s", probe ? probe : "");
    make_identifier(measurement);
    json_t *tags = record_tags(record, layout);
    record_set_text(tags, KEY_FAMILY, record_text(record, KEY_FAMILY));

    for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++) {
        if (!record_has_row(record, direction))
            continue;
        record_set_text(tags, KEY_DIRECTION, direction_name(direction));
        text_add(text, "%s", measurement);
        add_tags(text, tags);
        text_add(text, " success=%d", record_status(record) == SONDE_OK);
        add_metrics(text, record, layout, direction);
        add_words(text, record, tags, direction);
        nanos time = 0;
        if (record_time(record, KEY_TIME, &time))
            text_add(text, " %" PRId64, time);
        text_add(text, "\n");
    }
    json_decref(tags);
}
