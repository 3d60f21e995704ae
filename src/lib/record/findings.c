#include "record/findings.h"

#include "base/debug.h"
#include "base/text.h"

#include <stdlib.h>

static const struct {
    const char *code;
    enum finding_kind kind;
} rows[FINDING_CODES + 1] = {
#define FINDING(name, code, kind) {code, kind},
#include "record/findings.def"
};

static void set_formatted(json_t *object, enum key key, const char *format, va_list arguments)
{
    struct text text = {0};
    text_add_list(&text, format, arguments);
    char *sentence = text_finish(&text);
    record_set_text(object, key, sentence);
    free(sentence);
}

json_t *record_add_finding(json_t *record, enum finding_code code, enum direction direction,
                           const char *format, ...)
{
    json_t *finding = record_append(record, KEY_FINDINGS);
    record_set_text(finding, KEY_CODE, rows[code].code);
    record_set_text(finding, KEY_DIRECTION, direction_name(direction));
    va_list arguments;
    va_start(arguments, format);
    set_formatted(finding, KEY_MESSAGE, format, arguments);
    va_end(arguments);
    finding_debug(finding, "added");
    return finding;
}

void finding_debug(const json_t *finding, const char *fate)
{
    const char *direction = record_text(finding, KEY_DIRECTION);
    const char *message = record_text(finding, KEY_MESSAGE);
    DEBUG_DECISION("finding %s (%s) %s: %s", record_text(finding, KEY_CODE),
                   direction ? direction : "path", fate, message ? message : "");
}

void finding_set_remedy(json_t *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_formatted(finding, KEY_REMEDY, format, arguments);
    va_end(arguments);
}

enum finding_code finding_code(const json_t *finding)
{
    enum finding_code code = 0;
    while (code < FINDING_CODES && !record_text_is(finding, KEY_CODE, rows[code].code))
        code++;
    return code;
}

enum finding_kind finding_kind(const json_t *finding)
{
    return rows[finding_code(finding)].kind;
}

enum direction finding_direction(const json_t *finding)
{
    enum direction direction = FORWARD;
    while (direction < DIRECTIONS &&
           !record_text_is(finding, KEY_DIRECTION, direction_name(direction)))
        direction++;
    return direction;
}

json_t *record_finding(const json_t *record, enum finding_code code, enum direction direction)
{
    json_each (index, finding, record_get(record, KEY_FINDINGS))
        if (record_text_is(finding, KEY_CODE, rows[code].code) &&
            (direction == DIRECTIONS || finding_direction(finding) == direction))
            return finding;
    return NULL;
}
