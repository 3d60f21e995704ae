#include "flow/export_values.h"

#include <string.h>

static enum export_result refuse(const struct export_text *text, const char *why,
                                 struct failure *failure)
{
    failure_set(failure, CAUSE_INPUT, "%s, line %zu: %s", text->name, text->line, why);
    return EXPORT_BAD;
}

static enum export_result finish_piece(struct export_text *text, struct piece *piece,
                                       struct failure *failure)
{
    enum export_field bad = export_read_values(text, piece);
    if (bad == FIELDS)
        return EXPORT_PIECE;
    char why[2 * CELL_BYTES];
    snprintf(why, sizeof why, "'%s' is not a %s as nfdump writes it", text->values[bad],
             export_field_title(bad));
    text_make_printable(why);
    return refuse(text, why, failure);
}

static char separator_of(const char *line)
{
    return (char)(strchr(line, '\t') ? '\t' : strchr(line, ';') ? ';' : ',');
}

/* Unlike a title, it starts with a number and has all the columns that are needed. */
static bool is_flow(const char *line)
{
    enum { CELLS_OF_A_FLOW = 9 };
    struct row row;
    return row_next(&(struct row_reader){line, 0, separator_of(line)}, &row) &&
           row.count >= CELLS_OF_A_FLOW && strspn(row.cells[0].text, "0123456789") > 0;
}

/* A line that names several of nfdump's columns is a header. Files that were joined have many. */
static bool take_header(struct export_text *text, const char *line, struct failure *failure)
{
    enum { NAMES_OF_A_HEADER = 4 };
    char separator = separator_of(line);
    struct row row;
    uint8_t columns[ROW_CELLS];
    bool has[FIELDS + 1] = {false};
    size_t count = row_next(&(struct row_reader){line, 0, separator}, &row) ? row.count : 0;
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        columns[i] = (uint8_t)export_field_named(row.cells[i].text);
        known += columns[i] < FIELDS;
        has[columns[i]] = true;
    }
    if (known < NAMES_OF_A_HEADER)
        return false;
    enum export_field missing = export_field_missing(has);
    if (missing != FIELDS)
        failure_set(failure, CAUSE_INPUT, "%s, line %zu: no column has the %s", text->name,
                    text->line, export_field_title(missing));
    if (text->headless_line)
        failure_set(failure, CAUSE_INPUT, "%s, line %zu: a row stands above the first header",
                    text->name, text->headless_line);
    text->width = row.width;
    text->part = missing == FIELDS ? TEXT_CSV : TEXT_UNUSABLE;
    text->separator = separator;
    /* One unused column stays, which shows that the last value in use was not cut short. */
    while (columns[count - 1] == FIELDS && columns[count - 2] == FIELDS)
        count--;
    text->column_count = count;
    memcpy(text->columns, columns, count);
    return true;
}

static enum export_result take_row(struct export_text *text, const char *line, struct piece *piece,
                                   struct failure *failure)
{
    struct row row;
    if (!row_next(&(struct row_reader){line, 0, text->separator}, &row))
        return EXPORT_NOTHING;
    if (row.has_open_quote)
        return refuse(text, "a quote is never closed", failure);
    /* The summary's rows are narrower than any flow's. */
    if (row.width < text->column_count)
        return text->part == TEXT_SUMMARY ? EXPORT_NOTHING
                                          : refuse(text, "the row is cut off", failure);
    if (strspn(row_cell(&row, text->width).text, "0123456789") > 0)
        return refuse(text, "the row has more cells than the header", failure);
    memset(text->values, 0, sizeof text->values);
    for (size_t i = 0; i < text->column_count; i++)
        if (text->columns[i] < FIELDS)
            memcpy(text->values[text->columns[i]], row.cells[i].text, CELL_BYTES);
    return finish_piece(text, piece, failure);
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

enum export_result export_take_line(struct export_text *text, const struct line *line,
                                    struct piece *piece, struct failure *failure)
{
    text->line = line->number;
    const char *words = line->text + strspn(line->text, " \t\",;");
    bool starts_with_digit = *words >= '0' && *words <= '9';
    if (is_comment(words) || starts_with(words, "No matching flows") ||
        (!starts_with_digit && take_header(text, line->text, failure)))
        return EXPORT_NOTHING;
    if (text->part == TEXT_START && !text->headless_line && is_flow(line->text))
        text->headless_line = text->line;
    if (text->part == TEXT_CSV && starts_with(words, "Summary"))
        text->part = TEXT_SUMMARY;
    if (text->part != TEXT_CSV && text->part != TEXT_SUMMARY)
        return EXPORT_NOTHING;
    const char *fault = text_fault(line->text, line->length);
    if (!fault)
        return take_row(text, line->text, piece, failure);
    failure_set(failure, CAUSE_INPUT, "%s, line %zu %s", text->name, text->line, fault);
    return EXPORT_BAD;
}

enum export_result export_take_json(struct export_text *text, const struct json_piece *json,
                                    struct piece *piece, struct failure *failure)
{
    text->line = json->line;
    text->part = TEXT_JSON;
    /* nfdump says this inside the brackets of its array. */
    if (!json->value &&
        (strcmp(json->text, "[") == 0 || starts_with(json->text, "No matching flows")))
        return EXPORT_NOTHING;
    if (!json->value)
        return refuse(text, *json->problem ? json->problem : "this is not JSON", failure);
    memset(text->values, 0, sizeof text->values);
    json_each_member (key, value, json->value) {
        enum export_field field = export_field_named(key);
        if (field == FIELDS || json_is_null(value))
            continue;
        if (json_is_integer(value))
            snprintf(text->values[field], CELL_BYTES, "%" JSON_INTEGER_FORMAT,
                     json_integer_value(value));
        else if (json_is_real(value))
            snprintf(text->values[field], CELL_BYTES, "%.17g", json_real_value(value));
        else
            text_copy_printable(text->values[field], CELL_BYTES,
                                json_is_string(value) ? json_string_value(value)
                                : json_is_true(value) ? "true"
                                                      : "false");
    }
    /* Events and options records have no addresses. */
    return *text->values[FIELD_SOURCE] ? finish_piece(text, piece, failure) : EXPORT_NOTHING;
}
