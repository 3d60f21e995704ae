#include "run/ini.h"

#include "base/array.h"
#include "base/text.h"
#include "input/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum { FILE_BYTES = 16 << 20 };

bool ini_fail(const struct ini *ini, size_t line, struct failure *failure, const char *format, ...)
{
    char message[sizeof failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return failure_set(failure, CAUSE_USAGE, "%s:%zu: %s", ini->path, line, message);
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* A comment starts a line or follows a space, outside quotes. An apostrophe in a word is none. */
static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        bool starts_word = at == line || strchr(" \t=", at[-1]);
        char *closing = starts_word && strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
        if (closing) {
            at = closing;
        } else if (strchr("#;", *at) && starts_word && (at == line || at[-1] != '=')) {
            *at = '\0';
            return;
        }
    }
}

static char *copy_as_key(const char *text)
{
    char *key = strdup(text + strspn(text, "-"));
    for (char *at = key; at && *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return key;
}

/* Only quotes round the whole of it: a command's own stay. */
static char *copy_unquoted(const char *text)
{
    size_t length = strlen(text);
    bool is_quoted =
        length > 1 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
    return is_quoted ? strndup(text + 1, length - 2) : strdup(text);
}

static bool add_section(struct ini *ini, char *heading, size_t line)
{
    struct ini_section *section = ARRAY_APPEND(ini->sections, ini->count);
    if (!section)
        return false;
    char *name = heading + strcspn(heading, " \t");
    if (*name)
        *name++ = '\0';
    *section = (struct ini_section){copy_as_key(heading), copy_unquoted(trim(name)), .line = line};
    return section->kind && section->name;
}

static bool add_entry(struct ini_section *section, char *text, size_t line)
{
    struct ini_entry *entry = ARRAY_APPEND(section->entries, section->count);
    if (!entry)
        return false;
    char *value = strpbrk(text, "=:");
    if (value)
        *value++ = '\0';
    *entry = (struct ini_entry){copy_as_key(trim(text)), value ? copy_unquoted(trim(value)) : NULL,
                                line};
    return entry->key && (entry->value || !value);
}

static bool take_line(struct ini *ini, char *text, size_t line, struct failure *failure)
{
    for (char *to = text, *from = text; (*to = *from); to++, from++) {
        bool is_no_break = strncmp(from, NO_BREAK_SPACE, 2) == 0;
        from += is_no_break;
        if (is_no_break || *to == '\t')
            *to = ' ';
    }
    cut_comment(text);
    text = trim(text);
    size_t length = strlen(text);
    if (!text_is_printable(text))
        return ini_fail(ini, line, failure, "this is not plain UTF-8 text; save the file as UTF-8");
    if (*text == '[' && text[length - 1] != ']')
        return ini_fail(ini, line, failure, "a heading ends in ]");
    if (*text == '[')
        text[length - 1] = '\0';
    bool fits =
        length == 0 || (*text == '[' ? add_section(ini, trim(text + 1), line)
                                     : add_entry(&ini->sections[ini->count - 1], text, line));
    return fits || failure_set_errno(failure, "cannot read %s", ini->path);
}

bool ini_read(struct ini *ini, const char *path, struct failure *failure)
{
    *ini = (struct ini){.path = path};
    if (!add_section(ini, (char[]){""}, 1))
        return failure_set_errno(failure, "cannot read %s", path);
    struct source source;
    source_open(&source, path, NULL);
    for (struct line line; !has_failed(failure) && source_line(&source, &line);) {
        /* Zeros may stand where settings were. */
        if (line.follows_zeros || strlen(line.text) != line.length)
            ini_fail(ini, line.number, failure,
                     "there is a zero byte; the file is damaged, or not text");
        else if (source.offset > FILE_BYTES)
            ini_fail(ini, line.number, failure, "the file is longer than %d MB", FILE_BYTES >> 20);
        else
            take_line(ini, line.text, line.number, failure);
    }
    source_close(&source, failure);
    return !has_failed(failure);
}

void ini_free(struct ini *ini)
{
    for (size_t i = 0; i < ini->count; i++) {
        struct ini_section *section = &ini->sections[i];
        for (size_t j = 0; j < section->count; j++) {
            free(section->entries[j].key);
            free(section->entries[j].value);
        }
        free(section->entries);
        free(section->kind);
        free(section->name);
    }
    free(ini->sections);
    *ini = (struct ini){0};
}

const struct ini_entry *ini_find(const struct ini_section *section, const char *key)
{
    for (size_t i = 0; section && i < section->count; i++)
        if (strcmp(section->entries[i].key, key) == 0)
            return &section->entries[i];
    return NULL;
}
