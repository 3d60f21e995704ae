/* The parts that every record has. */
#include "record/record.h"

#include "base/nanos.h"
#include "base/text.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

const char *direction_name(enum direction direction)
{
    static const char *const names[] = {"forward", "reverse", NULL};
    return names[direction];
}

json_t *record_figures(const json_t *record, enum direction direction)
{
    return direction < DIRECTIONS ? json_at(record, direction_name(direction)) : NULL;
}

json_t *record_make_figures(json_t *record, enum direction direction)
{
    return json_object_at(record, direction_name(direction));
}

void record_set_new_id(json_t *object, enum key key)
{
    uint8_t bytes[16];
    char text[2 * sizeof bytes + 1];
    randombytes_buf(bytes, sizeof bytes);
    record_set_text(object, key, sodium_bin2hex(text, sizeof text, bytes, sizeof bytes));
}

json_t *record_new(const char *probe)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    struct utsname host = {0};
    uname(&host);

    json_t *record = json_object();
    record_set_count(record, KEY_SCHEMA, RECORD_SCHEMA);
    record_set_text(record, KEY_PROBE, probe);
    record_set_new_id(record, KEY_ID);
    record_set_time(record, KEY_TIME, nanos_from_timespec(now));
    record_set_text(record, KEY_STATUS, "ok");
    record_set_text(record, KEY_SOURCE, host.nodename);
    record_set_text(record, KEY_SOURCE_VERSION, SONDE_VERSION);
    record_set_text(record, KEY_SOURCE_KERNEL, host.release);
    return record;
}

void record_set_outcome(json_t *record, const struct failure *failure)
{
    bool measured = false;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (json_object_size(record_figures(record, direction)) > 0)
            measured = true;
        else
            json_object_del(record, direction_name(direction));
    }
    if (!record_get(record, KEY_FINDINGS))
        record_set_json(record, KEY_FINDINGS, json_array());
    if (!has_failed(failure))
        return;
    /* An idle RTT alone does not make a refused or blocked test a partial one. */
    measured |=
        cause_status(failure->cause) == SONDE_PARTIAL && record_get(record, METRIC_IDLE_RTT_MIN_S);
    record_set_text(record, KEY_STATUS, measured ? "partial" : "error");
    record_set_text(record, KEY_ERROR_CODE, cause_code(failure->cause));
    record_set_text(record, KEY_ERROR_MESSAGE, failure->message);
}

sonde_status record_status(const json_t *record)
{
    const char *code = record_text(record, KEY_ERROR_CODE);
    enum cause cause = cause_from_code(code);
    /* A caller has to back off from a limit, whether it met it before the test or within. */
    if (record_text_is(record, KEY_STATUS, "partial") && cause != CAUSE_LIMIT)
        return SONDE_PARTIAL;
    if (!code)
        return SONDE_OK;
    return cause == CAUSE_NONE ? SONDE_FAILED : cause_status(cause);
}

static void option_key(const struct sonde_option *row, char *key, size_t size)
{
    static const char *const units[OPTION_LIST + 1] = {
        [OPTION_SIZE] = "bytes", [OPTION_RATE] = "bps", [OPTION_TIME] = "s"};
    size_t length = (size_t)snprintf(key, size, "options.%s", row->name);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *unit = units[row->type];
    if (unit && length < size && !key_ends_in(key, unit))
        snprintf(key + length, size - length, "_%s", unit);
}

void record_add_options(json_t *record, const struct options *options)
{
    record_object(record, KEY_OPTIONS);
    for (size_t i = 0; i < options->table->count; i++) {
        const struct sonde_option *row = &options->table->rows[i];
        const char *text = options_text(options, row);
        if (!(row->traits & OPTION_RECORDED) || !text)
            continue;
        char key[80];
        option_key(row, key, sizeof key);
        double value = options_number(options, row);
        if (isnan(value))
            json_put_text(record, key, text);
        else if (row->type == OPTION_COUNT)
            json_put_count(record, key, (int64_t)value);
        else if (row->type != OPTION_SWITCH)
            json_put_number(record, key, value);
        else if (value != 0)
            json_put_flag(record, key, true);
    }
}

bool is_label(const char *text)
{
    size_t name = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    bool starts_with_letter = name > 0 && !strchr("0123456789_", *text);
    return starts_with_letter && name <= 64 && text[name] == '=' && text_is_printable(text);
}

void record_add_labels(json_t *record, const struct option_list *labels)
{
    json_t *object = record_object(record, KEY_LABELS);
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];
        size_t length = strcspn(label, "=");
        char name[80];
        snprintf(name, sizeof name, "%.*s", (int)length, label);
        json_put_text(object, name, label + length + 1);
    }
}
