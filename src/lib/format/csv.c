/* CSV after RFC 4180, with plain newlines: a header line, then a row for each direction. */
#include "format/format.h"

#include "format/fields.h"

#include <string.h>

static const char *const leading[] = {"time", "probe", "source", "target", "family", "status"};
static const char *const trailing[] = {
    "error.code", "error.message", "source_address", "target_address", "id", "group"};

static void add_cell(struct text *text, const char *cell)
{
    cell = cell ? cell : "";
    /* Quotes do not keep a spreadsheet from running a formula; an apostrophe does. */
    char first = cell[strspn(cell, " \t\r\n")];
    const char *guard = first && strchr("=+-@", first) ? "'" : "";
    if (!strpbrk(cell, "\",;\t\r\n")) {
        text_add(text, "%s%s", guard, cell);
        return;
    }
    text_add(text, "\"%s", guard);
    for (const char *quote; (quote = strchr(cell, '"')); cell = quote + 1)
        text_add(text, "%.*s\"\"", (int)(quote - cell), cell);
    text_add(text, "%s\"", cell);
}

static void add_next_cell(struct text *text, const char *cell)
{
    text_add(text, ",");
    add_cell(text, cell);
}

static void add_made_cell(struct text *text, char *cell)
{
    text->failed |= !cell;
    add_next_cell(text, cell);
    free(cell);
}

static void add_names(struct text *text, const struct layout *layout, bool added)
{
    for (struct field field = {0}; field_next(layout, &field);)
        if (field.is_added == added)
            text_add(text, ",%s", field.key);
}

static void add_values(struct text *text, const json_t *record, const struct layout *layout,
                       enum direction direction, bool added)
{
    for (struct field field = {0}; field_next(layout, &field);) {
        if (field.is_added != added)
            continue;
        const json_t *value = field_value(&field, record, direction);
        add_next_cell(text, json_string_value(value));
        if (value && !json_is_string(value))
            text_add_number(text, value);
    }
}

static void add_header(struct text *text, const struct layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        text_add(text, "%s,", leading[i]);
    text_add(text, "direction");
    add_names(text, layout, false);
    text_add(text, ",findings,options,labels");
    for (size_t i = 0; i < COUNT_OF(trailing); i++)
        text_add(text, ",%s", trailing[i]);
    add_names(text, layout, true);
    text_add(text, "\n");
}

static void add_row(struct text *text, const json_t *record, const struct layout *layout,
                    enum direction direction)
{
    for (size_t i = 0; i < COUNT_OF(leading); i++) {
        add_cell(text, json_text_at(record, leading[i]));
        text_add(text, ",");
    }
    add_cell(text, direction_name(direction));
    add_values(text, record, layout, direction, false);
    add_made_cell(text, record_findings_text(record, direction));
    add_made_cell(text, record_options_text(record));
    /* One cell of JSON, so that the columns do not depend on the labels. */
    const json_t *labels = record_get(record, KEY_LABELS);
    add_made_cell(text, json_object_size(labels) ? json_to_text(labels, false) : strdup(""));
    for (size_t i = 0; i < COUNT_OF(trailing); i++)
        add_next_cell(text, json_text_at(record, trailing[i]));
    add_values(text, record, layout, direction, true);
    text_add(text, "\n");
}

void write_csv(struct text *text, const json_t *record)
{
    const struct layout *layout = layout_find(record_text(record, KEY_PROBE));
    add_header(text, layout);
    for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++)
        if (record_has_row(record, direction))
            add_row(text, record, layout, direction);
}
