#include "history/csv/rows.h"

#include "base/macros.h"

#include <string.h>

static bool ends_line(char letter)
{
    return !letter || letter == '\n' || letter == '\r';
}

static bool is_delimiter(const struct row_reader *reader, char letter)
{
    return letter == reader->delimiter || (reader->delimiter == ' ' && letter == '\t');
}

static const char *skip_padding(const struct row_reader *reader, const char *at)
{
    while (*at == ' ' || (*at == '\t' && reader->delimiter != '\t'))
        at++;
    return at;
}

/* From after an opening quote to the closing one, or to the end of the text. */
static const char *closing_quote(struct row_reader *reader, const char *at)
{
    for (; *at && (*at != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
        reader->lines_read += *at == '\n';
    return at;
}

static void read_cell(struct row_reader *reader, struct row *row, size_t column)
{
    const char *start = skip_padding(reader, reader->next);
    start += start[0] == '=' && start[1] == '"'; /* how spreadsheets keep a text from conversion */
    const char *quote = *start == '"' ? closing_quote(reader, ++start) : NULL;
    const char *at = quote ? quote : start;
    row->has_open_quote |= quote && !*quote;
    while (!ends_line(*at) && !is_delimiter(reader, *at))
        at++;
    reader->next = at;
    if (column >= ROW_CELLS)
        return;
    row->cells[column].start = start;
    row->cells[column].end = quote ? quote : at;
    if (row->cells[column].end > start)
        row->count = column + 1;
}

bool row_next(struct row_reader *reader, struct row *row)
{
    row->count = 0;
    while (*reader->next && row->count == 0) {
        row->line = reader->lines_read + 1;
        row->has_open_quote = false;
        read_cell(reader, row, 0);
        for (size_t column = 1; !ends_line(*reader->next); column++) {
            reader->next++;
            read_cell(reader, row, column);
        }
        const char *end = reader->next + strspn(reader->next, "\r");
        reader->next = end + (*end == '\n');
        reader->lines_read++;
    }
    return row->count > 0;
}

/* The letter at `*at`, which is moved past it; 0 for one that takes no room. */
static char plain_letter(const char **at)
{
    static const struct {
        const char *bytes;
        char plain;
    } spellings[] = {{"\"\"", '"'},   {"\t", ' '},      {"\r", ' '},     {"\n", ' '},
                     {"\u00a0", ' '}, {"\u202f", ' '},  {"\u2009", ' '}, {"\u2212", '-'},
                     {"\u2013", '-'}, {"\u2019", '\''}, {"\u00b5", 'u'}, {"\u03bc", 'u'},
                     {"\ufeff", 0},   {"\u200b", 0},    {"\u200e", 0},   {"\x1a", 0}};
    unsigned char first = (unsigned char)**at;
    for (size_t i = 0; (first <= '"' || first > '~') && i < COUNT_OF(spellings); i++) {
        size_t length = strlen(spellings[i].bytes);
        if (strncmp(*at, spellings[i].bytes, length) == 0) {
            *at += length;
            return spellings[i].plain;
        }
    }
    /* East Asian input methods type ASCII in full width, as U+FF01 to U+FF5E. */
    const unsigned char *bytes = (const unsigned char *)*at;
    if (first == 0xef && (bytes[1] & 0xfe) == 0xbc && (bytes[2] & 0xc0) == 0x80) {
        int ascii = ' ' + (bytes[1] & 1) * 64 + (bytes[2] & 0x3f);
        if (ascii <= '~') {
            *at += 3;
            return (char)ascii;
        }
    }
    return *(*at)++;
}

struct cell row_cell(const struct row *row, size_t column)
{
    struct cell cell = {""};
    if (column >= row->count)
        return cell;
    size_t length = 0;
    for (const char *at = row->cells[column].start;
         at < row->cells[column].end && length < CELL_BYTES - 1;) {
        char letter = plain_letter(&at);
        if (letter && (length > 0 || (letter != ' ' && letter != '\'')))
            cell.text[length++] = letter;
    }
    while (length > 0 && strchr(" '", cell.text[length - 1]))
        cell.text[--length] = '\0';
    return cell;
}
