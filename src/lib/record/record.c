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

void record_set_time(json_t *object, const char *path, nanos since_epoch)
{
    struct timespec time = nanos_to_timespec(MAX(since_epoch, 0));
    struct tm parts;
    char text[48];
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&time.tv_sec, &parts));
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(time.tv_nsec / MILLISECOND));
    record_set_text(object, path, text);
}

void record_set_new_id(json_t *object, const char *path)
{
    uint8_t bytes[16];
    char text[2 * sizeof bytes + 1];
    randombytes_buf(bytes, sizeof bytes);
    record_set_text(object, path, sodium_bin2hex(text, sizeof text, bytes, sizeof bytes));
}

json_t *record_new(const char *probe)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    struct utsname host = {0};
    uname(&host);

    json_t *record = json_object();
    record_set_count(record, "schema", RECORD_SCHEMA);
    record_set_text(record, "probe", probe);
    record_set_new_id(record, "id");
    record_set_time(record, "time", nanos_from_timespec(now));
    record_set_text(record, "status", "ok");
    record_set_text(record, "source", host.nodename);
    record_set_text(record, "source_version", SONDE_VERSION);
    record_set_text(record, "source_kernel", host.release);
    return record;
}

void record_set_outcome(json_t *record, const struct failure *failure)
{
    bool measured = false;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (json_object_size(record_get(record, direction_name(direction))) > 0)
            measured = true;
        else
            json_object_del(record, direction_name(direction));
    }
    if (!record_get(record, "findings"))
        record_set_json(record, "findings", json_array());
    if (!has_failed(failure))
        return;
    /* An idle RTT alone does not make a refused or blocked test a partial one. */
    measured |= cause_status(failure->cause) == SONDE_PARTIAL && record_get(record, "rtt.min_s");
    record_set_text(record, "status", measured ? "partial" : "error");
    record_set_text(record, "error.code", cause_code(failure->cause));
    record_set_text(record, "error.message", failure->message);
}

sonde_status record_status(const json_t *record)
{
    const char *status = record_text(record, "status");
    const char *code = record_text(record, "error.code");
    enum cause cause = code ? cause_from_code(code) : CAUSE_NONE;
    /* A caller has to back off from a limit, whether it met it before the test or within. */
    if (status && strcmp(status, "partial") == 0 && cause != CAUSE_LIMIT)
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
    if (unit && length < size && !key_has_unit(key, unit))
        snprintf(key + length, size - length, "_%s", unit);
}

void record_add_options(json_t *record, const struct options *options)
{
    record_object(record, "options");
    for (size_t i = 0; i < options->table->count; i++) {
        const struct sonde_option *row = &options->table->rows[i];
        const char *text = options_text(options, row);
        if (!(row->traits & OPTION_RECORDED) || !text)
            continue;
        char key[80];
        option_key(row, key, sizeof key);
        double value = options_number(options, row);
        if (isnan(value))
            record_set_text(record, key, text);
        else if (row->type == OPTION_COUNT)
            record_set_count(record, key, (int64_t)value);
        else if (row->type != OPTION_SWITCH)
            record_set(record, key, value);
        else if (value != 0)
            record_set_flag(record, key, true);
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
    json_t *object = record_object(record, "labels");
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];
        size_t length = strcspn(label, "=");
        char name[80];
        snprintf(name, sizeof name, "%.*s", (int)length, label);
        record_set_text(object, name, label + length + 1);
    }
}

static void set_formatted(json_t *object, const char *path, const char *format, va_list arguments)
{
    struct text text = {0};
    text_add_list(&text, format, arguments);
    char *sentence = text_finish(&text);
    record_set_text(object, path, sentence);
    free(sentence);
}

json_t *record_add_finding(json_t *record, const char *code, enum direction direction,
                           const char *format, ...)
{
    json_t *finding = record_append(record, "findings");
    record_set_text(finding, "code", code);
    record_set_text(finding, "direction", direction_name(direction));
    va_list arguments;
    va_start(arguments, format);
    set_formatted(finding, "message", format, arguments);
    va_end(arguments);
    return finding;
}

void finding_set_remedy(json_t *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_formatted(finding, "remedy", format, arguments);
    va_end(arguments);
}

static bool text_equals(const json_t *object, const char *path, const char *wanted)
{
    const char *text = record_text(object, path);
    return text && strcmp(text, wanted) == 0;
}

json_t *record_finding(const json_t *record, const char *code, enum direction direction)
{
    const char *name = direction_name(direction);
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(record, "findings"), index, finding)
        if (text_equals(finding, "code", code) &&
            (!name || text_equals(finding, "direction", name)))
            return finding;
    return NULL;
}
