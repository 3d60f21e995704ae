#include "format/fields.h"

static void describe_whole(struct text *text, const json_t *record)
{
    if (record_text(record, KEY_OPTIONS_PROGRAM))
        text_add_row(text, "program", "%s", record_text(record, KEY_OPTIONS_PROGRAM));
    if (record_get(record, METRIC_COMMAND_CPU_RATIO))
        text_add_row(text, "CPU", "%s of one processor (%s user, %s system)",
                     percent_at(record, METRIC_COMMAND_CPU_RATIO).text,
                     time_at(record, METRIC_COMMAND_USER_S).text,
                     time_at(record, METRIC_COMMAND_SYSTEM_S).text);
    json_each_member (key, value, record_get(record, KEY_RTT))
        text_add_row(text, "idle RTT", "%s (%s)",
                     quantity_phrase(key_quantity(key), json_number_value(value)).text, key);
}

/* Steps to the next figure that the tool gave. */
static bool next_figure(const json_t *figures, struct field *field, struct phrase *value)
{
    while (field_next(layout_find("exec"), field)) {
        double number = json_number_at(figures, field->key);
        *value = quantity_phrase(key_quantity(field->key), number);
        if (!isnan(number))
            return true;
    }
    return false;
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    struct phrase value;
    for (struct field field = {0}; next_figure(figures, &field, &value);)
        text_add_row(text, field.key, "%s", value.text);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    struct field field = {0};
    struct phrase value;
    if (next_figure(figures, &field, &value))
        text_add(text, "%s %s", field.key, value.text);
}

const struct layout layout_exec = {
    .probe = "exec",
    .metrics = IN_EXEC,
    .is_sampled_once = true,
    .describe = describe,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
};
