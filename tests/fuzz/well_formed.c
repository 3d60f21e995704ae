#include "well_formed.h"

#include "format/fields.h"
#include "format/format.h"
#include "fuzz.h"

#include <string.h>

#define NAME "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

void require_explained(bool succeeded, const struct failure *failure)
{
    REQUIRE_OF(failure->message, succeeded != has_failed(failure));
    REQUIRE_OF(failure->message, succeeded == !*failure->message);
    REQUIRE_OF(failure->message, text_is_printable(failure->message));
}

static size_t count_rows(const json_t *record)
{
    size_t rows = 0;
    for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++)
        rows += record_has_row(record, direction);
    return rows;
}

static void require_text(char *text, const json_t *record)
{
    (void)record;
    for (char *line; (line = strsep(&text, "\n"));)
        REQUIRE_OF(line, text ? text_is_printable(line) : !*line);
}

/* Reals are rounded when first written, and no further after that. */
static void require_jsonl(char *text, const json_t *record)
{
    REQUIRE_OF(text, strchr(text, '\n') == text + strlen(text) - 1);
    json_t *read = json_from_text(text, strlen(text), NULL);
    REQUIRE_OF(text, read && json_object_size(read) == json_object_size(record));
    char *again = format_record(format_find("jsonl"), read);
    REQUIRE_OF(text, again && strcmp(text, again) == 0);
    free(again);
    json_decref(read);
}

static void require_csv(char *text, const json_t *record)
{
    size_t rows = 0;
    size_t commas = 0;
    size_t header_commas = 0;
    bool is_quoted = false;
    for (const char *at = text; *at; at++) {
        is_quoted ^= *at == '"';
        commas += !is_quoted && *at == ',';
        if (is_quoted || *at != '\n')
            continue;
        header_commas = rows++ ? header_commas : commas;
        REQUIRE_OF(text, commas == header_commas);
        commas = 0;
    }
    REQUIRE_OF(text, !is_quoted && rows == 1 + count_rows(record));
}

/* These take one part of a line, and return the rest. */
static char *skip_quoted(char *at)
{
    REQUIRE_OF(at, *at == '"');
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        REQUIRE(*at);
    }
    return at + 1;
}

static char *skip_number(char *at)
{
    char *end = NULL;
    REQUIRE_OF(at, isfinite(strtod(at, &end)) && end != at);
    return end;
}

/* A name that the line has not had yet, and its "=". */
static char *skip_name(char *at, const char *letters, json_t *seen)
{
    size_t length = strspn(at, letters);
    REQUIRE_OF(at, length > 0 && at[length] == '=' && !strchr("0123456789_", *at));
    at[length] = '\0';
    REQUIRE_OF(at, !json_object_get(seen, at));
    json_object_set_new(seen, at, json_true());
    return at + length + 1;
}

static void require_prometheus(char *text, const json_t *record)
{
    (void)record;
    for (char *at; (at = strsep(&text, "\n")) && text;) {
        if (*at == '#')
            continue;
        at += strspn(at, NAME);
        REQUIRE_OF(at, *at == '{');
        json_t *seen = json_object();
        do
            at = skip_quoted(skip_name(at + 1, NAME, seen));
        while (*at == ',');
        json_decref(seen);
        REQUIRE_OF(at, strncmp(at, "} ", 2) == 0 && !*skip_number(at + 2));
    }
}

static char *skip_tag_value(char *at)
{
    REQUIRE_OF(at, !strchr(", =", *at));
    while (!strchr(", =", *at))
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at;
}

static void require_influx(char *text, const json_t *record)
{
    size_t rows = 0;
    for (char *at; (at = strsep(&text, "\n")) && text; rows++) {
        json_t *seen = json_object();
        for (at += strspn(at, NAME); *at == ',';)
            at = skip_tag_value(skip_name(at + 1, NAME, seen));
        REQUIRE_OF(at, *at == ' ');
        do {
            at = skip_name(at + 1, NAME ".", seen);
            at = *at == '"' ? skip_quoted(at) : skip_number(at);
        } while (*at == ',');
        json_decref(seen);
        REQUIRE_OF(at, !*at || (*at == ' ' && !*skip_number(at + 1)));
    }
    REQUIRE(rows == count_rows(record));
}

void require_plugin_line(const char *report)
{
    REQUIRE(report);
    char *line = strndup(report, strcspn(report, "\n"));
    REQUIRE_OF(report, line && strcmp(report + strlen(line), "\n") == 0);
    REQUIRE_OF(report, text_is_printable(line) && strchr(line, '|') == strrchr(line, '|'));
    free(line);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the table below fixes the signature */
static void require_nagios(char *text, const json_t *record)
{
    (void)record;
    require_plugin_line(text);
}

void require_writable(const json_t *record)
{
    static const struct {
        const char *format;
        void (*require)(char *text, const json_t *record);
    } grammars[] = {{"text", require_text},     {"jsonl", require_jsonl},
                    {"csv", require_csv},       {"prometheus", require_prometheus},
                    {"influx", require_influx}, {"nagios", require_nagios}};
    for (size_t i = 0; format_at(i); i++) {
        char *text = format_record(format_at(i), record);
        REQUIRE_OF(format_at(i)->name, text);
        for (size_t known = 0; known < COUNT_OF(grammars); known++)
            if (strcmp(grammars[known].format, format_at(i)->name) == 0)
                grammars[known].require(text, record);
        free(text);
    }
}
