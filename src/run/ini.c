#include "run/ini.h"

#include "base/array.h"
#include "base/text.h"
#include "history/import/input.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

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
    for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
        memmove(at + 1, at + 2, strlen(at + 2) + 1), *at = ' ';
    for (char *at = text; (at = strchr(at, '\t'));)
        *at = ' ';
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
    FILE *file = input_open(path, failure);
    if (!file)
        return false;
    char *buffer = NULL;
    size_t size = 0;
    ssize_t length = 0;
    for (size_t line = 1; !has_failed(failure) && (length = getline(&buffer, &size, file)) > 0;) {
        /* It would hide the rest of the line. */
        if (strlen(buffer) != (size_t)length)
            ini_fail(ini, line, failure, "there is a zero byte; the file is damaged, or not text");
        /* A carriage return alone ends a line too. */
        for (char *rest = buffer; rest && *rest && (rest == buffer || *rest != '\n');)
            take_line(ini, strsep(&rest, "\r"), line++, failure);
    }
    if (ferror(file))
        failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", path, strerror(errno));
    free(buffer);
    fclose(file);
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
