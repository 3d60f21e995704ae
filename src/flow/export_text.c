#include "flow/export_values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PADDING " \t\""

static char *trim(char *text, const char *padding)
{
    text += strspn(text, padding);
    for (size_t end = strlen(text); end > 0 && strchr(padding, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

/* NULL after the last. A spreadsheet may have quoted a cell that holds the separator. */
static char *next_cell(char **rest, char separator)
{
    char *cell = *rest;
    if (!cell)
        return NULL;
    char *closing = *cell == '"' ? strchr(cell + 1, '"') : NULL;
    *rest = strchr(closing ? closing : cell, separator);
    if (*rest)
        *(*rest)++ = '\0';
    return trim(cell, PADDING);
}

static void keep_value(struct export_text *text, enum export_field field, const char *value)
{
    if (field < FIELDS)
        snprintf(text->values[field], EXPORT_VALUE_BYTES, "%s", value);
}

static enum export_result finish_piece(struct export_text *text, struct piece *piece,
                                       struct failure *failure)
{
    enum export_field bad = export_read_values(text, piece);
    if (bad != FIELDS)
        failure_set(failure, CAUSE_INPUT,
                    "%s, line %" PRId64 ": '%s' is not a %s as nfdump -o csv writes it", text->name,
                    text->line, text->values[bad], export_field_title(bad));
    memset(text->values, 0, sizeof text->values);
    return bad == FIELDS ? EXPORT_PIECE : EXPORT_BAD;
}

/* A line that names several of nfdump's columns is a header. Files that were joined have many. */
static bool take_header(struct export_text *text, const char *line, struct failure *failure)
{
    enum { NAMES_OF_A_HEADER = 4 };
    char copy[2048];
    snprintf(copy, sizeof copy, "%s", line);
    char separator = (char)(strchr(copy, '\t') ? '\t' : strchr(copy, ';') ? ';' : ',');
    uint8_t columns[EXPORT_COLUMNS];
    bool has[FIELDS + 1] = {false};
    size_t count = 0;
    size_t known = 0;
    for (char *rest = copy, *cell;
         count < EXPORT_COLUMNS && (cell = next_cell(&rest, separator));) {
        enum export_field field = export_field_named(cell);
        columns[count++] = (uint8_t)field;
        known += field < FIELDS;
        has[field] = true;
    }
    if (known < NAMES_OF_A_HEADER)
        return false;
    enum export_field missing = export_field_missing(has);
    if (missing != FIELDS)
        failure_set(failure, CAUSE_INPUT, "%s, line %" PRId64 ": no column has the %s", text->name,
                    text->line, export_field_title(missing));
    text->part = missing == FIELDS ? TEXT_CSV : TEXT_SUMMARY;
    text->separator = separator;
    /* One unused column stays, which shows that the last value in use was not cut short. */
    while (columns[count - 1] == FIELDS && columns[count - 2] == FIELDS)
        count--;
    text->column_count = count;
    memcpy(text->columns, columns, count);
    return true;
}

static enum export_result take_row(struct export_text *text, char *line, struct piece *piece,
                                   struct failure *failure)
{
    size_t column = 0;
    for (char *cell; column < text->column_count && (cell = next_cell(&line, text->separator));)
        keep_value(text, text->columns[column++], cell);
    if (column == text->column_count)
        return finish_piece(text, piece, failure);
    failure_set(failure, CAUSE_INPUT, "%s, line %" PRId64 ": the row is cut off after column %zu",
                text->name, text->line, column);
    return EXPORT_BAD;
}

/* nfdump writes one member a line, which lets any amount pass in constant memory. */
static enum export_result take_json(struct export_text *text, char *line, struct piece *piece,
                                    struct failure *failure)
{
    char *colon = *line == '"' ? strchr(line, ':') : NULL;
    if (colon) {
        *colon = '\0';
        keep_value(text, export_field_named(trim(line, PADDING)), trim(colon + 1, PADDING ","));
        text->is_inside_object = true;
    }
    if (*line != '}')
        return EXPORT_NOTHING;
    text->is_inside_object = false;
    /* Events and options records have no addresses. */
    if (*text->values[FIELD_SOURCE])
        return finish_piece(text, piece, failure);
    memset(text->values, 0, sizeof text->values);
    return EXPORT_NOTHING;
}

static bool starts_with(const char *line, const char *word)
{
    return strncasecmp(line, word, strlen(word)) == 0;
}

/* A spreadsheet's "#N/A" or "#REF!" in the first column must not hide its row. */
static bool is_comment(const char *line)
{
    size_t word = 1 + strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return *line == '#' && !starts_with(line, "#N/A") && line[word] != '!' && line[word] != '?';
}

enum export_result export_take_line(struct export_text *text, char *line, struct piece *piece,
                                    struct failure *failure)
{
    text->line++;
    const char *words = line + strspn(line, PADDING ",;");
    if (text->part == TEXT_START && strcmp(words, "[") == 0)
        text->part = TEXT_JSON;
    if (text->part == TEXT_JSON)
        return take_json(text, trim(line, " \t"), piece, failure);

    bool starts_with_digit = *words >= '0' && *words <= '9';
    if (!*words || is_comment(words) || starts_with(words, "No matching flows") ||
        (!starts_with_digit && take_header(text, line, failure)))
        return EXPORT_NOTHING;
    if (text->part == TEXT_CSV && starts_with(words, "Summary"))
        text->part = TEXT_SUMMARY;
    return text->part == TEXT_CSV ? take_row(text, line, piece, failure) : EXPORT_NOTHING;
}

bool export_finish(const struct export_text *text, struct failure *failure)
{
    if (text->part == TEXT_START)
        return failure_set(failure, CAUSE_INPUT,
                           "%s is text, but has no header line of nfdump's CSV; make it with "
                           "nfdump -o csv, without -q",
                           text->name);
    return !text->is_inside_object ||
           failure_set(failure, CAUSE_INPUT, "%s is cut off at line %" PRId64, text->name,
                       text->line);
}
