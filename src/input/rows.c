#include "input/rows.h"

#include "input/source.h"

#include <csv.h>
#include <string.h>

/* The letter at `*at`, which is moved past it; 0 for one that takes no room. */
static char plain_letter(const char **at)
{
    static const struct {
        const char *bytes;
        char plain;
    } spellings[] = {{"\t", ' '},     {"\n", ' '},     {"\u00a0", ' '}, {"\u202f", ' '},
                     {"\u2009", ' '}, {"\u2212", '-'}, {"\u2013", '-'}, {"\u2019", '\''},
                     {"\u00b5", 'u'}, {"\u03bc", 'u'}, {"\ufeff", 0},   {"\u200b", 0},
                     {"\u200e", 0},   {"\x1a", 0}};
    unsigned char first = (unsigned char)**at;
    for (size_t i = 0; (first < ' ' || first > '~') && i < COUNT_OF(spellings); i++) {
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

static size_t make_plain(const char *at, const char *end, char *text)
{
    /* How spreadsheets keep a text from conversion. */
    if (end - at >= 3 && at[0] == '=' && at[1] == '"' && end[-1] == '"')
        at += 2, end--;
    size_t length = 0;
    while (at < end && length < CELL_BYTES - 1) {
        char letter = plain_letter(&at);
        if (letter && (length > 0 || (letter != ' ' && letter != '\'')))
            text[length++] = letter;
    }
    if (at < end)
        memset(text + length - 3, '.', 3);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\''))
        length--;
    text[length] = '\0';
    return length;
}

struct split {
    struct row *row;
    bool joins_blanks, is_over;
};

static void take_cell(void *bytes, size_t length, void *context)
{
    const struct split *split = context;
    struct row *row = split->row;
    const char *text = bytes ? bytes : "";
    if ((bytes || !split->joins_blanks) && row->width < ROW_CELLS &&
        make_plain(text, text + length, row->cells[row->width++].text) > 0)
        row->count = row->width;
}

static void end_row(int ending, void *context)
{
    (void)ending;
    ((struct split *)context)->is_over = true;
}

static bool feed_line(struct csv_parser *parser, const char **at, struct split *split)
{
    for (bool is_last = false; !is_last;) {
        size_t length = strcspn(*at, split->joins_blanks ? "\t\n" : "\n");
        is_last = (*at)[length] != '\t';
        if (csv_parse(parser, *at, length, take_cell, end_row, split) != length ||
            csv_parse(parser, is_last ? "\n" : " ", 1, take_cell, end_row, split) != 1)
            return false;
        *at += length + ((*at)[length] != '\0');
    }
    return true;
}

/* Within a line, a stray quote such as that of 5" is harmless. One that takes in further lines
 * would hide their rows, so from there on the rules are strict. */
static void split_row(struct row_reader *reader, struct row *row)
{
    enum { OPTIONS = CSV_REPALL_NL | CSV_APPEND_NULL | CSV_EMPTY_IS_NULL };
    struct split split = {row, .joins_blanks = reader->delimiter == ' '};
    struct csv_parser parser;
    csv_init(&parser, OPTIONS);
    csv_set_delim(&parser, (unsigned char)reader->delimiter);
    row->count = row->width = 0;
    row->line = ++reader->lines_read;
    bool is_good = feed_line(&parser, &reader->next, &split);
    row->more = split.is_over ? NULL : reader->next;
    csv_set_opts(&parser, OPTIONS | CSV_STRICT);
    struct row_reader ahead = *reader;
    for (; is_good && !split.is_over && *ahead.next && ahead.next - reader->next < LINE_BYTES;
         ahead.lines_read++)
        is_good = feed_line(&parser, &ahead.next, &split);
    row->has_open_quote = !split.is_over;
    if (split.is_over)
        *reader = ahead;
    csv_free(&parser);
}

bool row_next(struct row_reader *reader, struct row *row)
{
    while (*reader->next) {
        split_row(reader, row);
        if (row->count > 0 || row->has_open_quote)
            return true;
    }
    return false;
}
