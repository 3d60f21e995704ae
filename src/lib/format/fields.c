#include "format/fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const json_t *field_value(const struct field *field, const json_t *record, enum direction direction)
{
    const json_t *holder = record;
    if (!(field->metric->traits & TRAIT_OF_RECORD))
        holder = direction == DIRECTIONS ? NULL : record_figures(record, direction);
    const json_t *value = json_at(holder, field->key);
    if (field->metric->traits & TRAIT_TEXT)
        return json_is_string(value) ? value : NULL;
    return json_is_number(value) || json_is_boolean(value) ? value : NULL;
}

bool record_has_row(const json_t *record, enum direction direction)
{
    bool has[] = {json_is_object(record_figures(record, FORWARD)),
                  json_is_object(record_figures(record, REVERSE))};
    return direction == DIRECTIONS ? !has[FORWARD] && !has[REVERSE] : has[direction];
}

void make_identifier(char *name)
{
    static const char kept[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    while (*(name += strspn(name, kept)))
        *name++ = '_';
}

static bool is_reserved(const char *name, const struct layout *layout)
{
    /* Sonde's own tags and fields, then those that mean something to Prometheus or InfluxDB. */
    if (has_word("probe source target options direction family code value id group status findings "
                 "success error_code message time job le instance quantile",
                 name))
        return true;
    for (struct field field = {0}; field_next(layout, &field);)
        if (strcmp(name, field.key) == 0)
            return true;
    return strchr("0123456789_", *name) || strncmp(name, "label_", 6) == 0 ||
           strncmp(name, "exact_", 6) == 0;
}

json_t *record_tags(const json_t *record, const struct layout *layout)
{
    json_t *tags = json_object();
    char *options = record_options_text(record);
    record_set_text(tags, KEY_SOURCE, record_text(record, KEY_SOURCE));
    record_set_text(tags, KEY_TARGET, record_text(record, KEY_TARGET));
    record_set_text(tags, KEY_OPTIONS, options && *options ? options : NULL);
    free(options);

    json_each_member (key, value, record_get(record, KEY_LABELS)) {
        char prefixed[100];
        snprintf(prefixed, sizeof prefixed, "label_%s", key);
        make_identifier(prefixed);
        const char *name = prefixed + strlen("label_");
        if (json_string_length(value) > 0)
            json_put_text(tags, is_reserved(name, layout) ? prefixed : name,
                          json_string_value(value));
    }
    return tags;
}

void text_add_number(struct text *text, const json_t *number)
{
    /* Fifteen digits would round the largest doubles out of range. */
    double real = json_real_value(number);
    if (json_is_real(number))
        text_add(text, "%.*g", fabs(real) < 1e308 ? 15 : 17, real);
    else
        text_add(text, "%lld", json_is_true(number) ? 1 : json_integer_value(number));
}

static const char *least_key_after(json_t *object, const char *after)
{
    const char *least = NULL;
    json_each_member (key, value, object)
        if (strcmp(key, after) > 0 && (!least || strcmp(key, least) < 0))
            least = key;
    return least;
}

char *record_options_text(const json_t *record)
{
    struct text text = {0};
    json_t *options = record_get(record, KEY_OPTIONS);
    for (const char *key = ""; (key = least_key_after(options, key));) {
        const json_t *value = json_object_get(options, key);
        text_add(&text, "%s%s", text.length ? " " : "", key);
        if (json_is_true(value))
            continue;
        text_add(&text, "=%s", json_is_string(value) ? json_string_value(value) : "");
        if (!json_is_string(value))
            text_add_number(&text, value);
    }
    return text_finish(&text);
}

char *record_findings_text(const json_t *record, enum direction direction)
{
    json_t *codes = json_object();
    const char *row = direction_name(direction);
    json_each (index, finding, record_get(record, KEY_FINDINGS)) {
        const char *its = record_text(finding, KEY_DIRECTION);
        /* One about a direction without figures would otherwise stand in no row. */
        if (!row || !its || strcmp(its, row) == 0 || !json_at(record, its))
            json_object_set_new(codes, record_text(finding, KEY_CODE), json_true());
    }
    struct text text = {0};
    for (void *at = json_object_iter(codes); at; at = json_object_iter_next(codes, at))
        text_add(&text, "%s%s", text.length ? " " : "", json_object_iter_key(at));
    json_decref(codes);
    return text_finish(&text);
}

void text_add_quoted(struct text *text, const char *value)
{
    text_add(text, "\"");
    for (const char *special; (special = strpbrk(value, "\"\\\n")); value = special + 1)
        text_add(text, "%.*s\\%c", (int)(special - value), value,
                 *special == '\n' ? 'n' : *special);
    text_add(text, "%s\"", value);
}
