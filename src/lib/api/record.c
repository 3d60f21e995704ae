#include "api/handles.h"
#include "format/format.h"
#include "format/threshold.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static json_t *member(const sonde_record *record, const char *key)
{
    return key ? json_at(record_of(record), key) : NULL;
}

sonde_status sonde_record_number(const sonde_record *record, const char *key, double *value)
{
    const json_t *found = member(record, key);
    if (!json_is_number(found))
        return SONDE_USAGE;
    *value = json_number_value(found);
    return SONDE_OK;
}

sonde_status sonde_record_integer(const sonde_record *record, const char *key, int64_t *value)
{
    const json_t *found = member(record, key);
    double number = json_number_value(found);
    if (json_is_integer(found))
        *value = json_integer_value(found);
    else if (json_is_boolean(found))
        *value = json_is_true(found);
    else if (json_is_real(found) && number == floor(number) && fabs(number) <= 0x1p53)
        *value = (int64_t)number;
    else
        return SONDE_USAGE;
    return SONDE_OK;
}

const char *sonde_record_string(const sonde_record *record, const char *key)
{
    return json_string_value(member(record, key));
}

size_t sonde_record_count(const sonde_record *record, const char *key)
{
    const json_t *found = member(record, key);
    return json_is_array(found) ? json_array_size(found) : json_object_size(found);
}

const char *sonde_record_key(const sonde_record *record, const char *key, size_t index)
{
    json_t *object = member(record, key);
    void *at = json_object_iter(object);
    for (; at && index > 0; index--)
        at = json_object_iter_next(object, at);
    return json_object_iter_key(at);
}

char *sonde_record_format(const sonde_record *record, const char *format)
{
    const struct format *found = format ? format_find(format) : NULL;
    if (found && record)
        return format_record(found, record_of(record));
    errno = EINVAL;
    return NULL;
}

char *sonde_records_expose(const sonde_record *const *records, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(list, record_of(records[i]));
    char *text = list ? format_record(format_find("prometheus"), list) : NULL;
    json_decref(list);
    return text;
}

sonde_state sonde_record_check(const sonde_record *record, const char *warning,
                               const char *critical, char **report)
{
    sonde_state state = SONDE_STATE_UNKNOWN;
    char *text = record ? format_check(record_of(record), warning, critical, &state) : NULL;
    if (report)
        *report = text;
    else
        free(text);
    return state;
}

char *sonde_thresholds_error(const char *probe, const char *thresholds)
{
    struct thresholds parsed;
    struct failure failure = {0};
    return thresholds_parse(&parsed, probe, thresholds, &failure) ? NULL : strdup(failure.message);
}

sonde_record *sonde_record_parse(const char *json, char **error)
{
    json_error_t problem;
    json_t *record = json_from_text(json, json ? strlen(json) : 0, &problem);
    struct failure failure = {0};
    if (!record)
        failure_set(&failure, CAUSE_INPUT, "not JSON at line %d, column %d: %s", problem.line,
                    problem.column, problem.text);
    else if (!record_text(record, KEY_PROBE) || !(record_number(record, KEY_SCHEMA) >= 1))
        failure_set(&failure, CAUSE_INPUT, "not a record: it needs a \"schema\" and a \"probe\"");
    else if (record_number(record, KEY_SCHEMA) > RECORD_SCHEMA)
        failure_set(&failure, CAUSE_INPUT, "the record is of a newer schema than %d; upgrade Sonde",
                    RECORD_SCHEMA);
    if (error)
        *error = has_failed(&failure) ? strdup(failure.message) : NULL;
    if (!has_failed(&failure))
        return record_handle(record);
    json_decref(record);
    return NULL;
}

sonde_record *sonde_record_copy(const sonde_record *record)
{
    return record_handle(json_deep_copy(record_of(record)));
}

void sonde_record_free(sonde_record *record)
{
    json_decref(record_of(record));
}
