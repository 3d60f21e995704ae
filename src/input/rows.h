/* The rows and cells of delimited text, quoted as in RFC 4180, through libcsv. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ROW_CELLS = 512, CELL_BYTES = 128 };

/* Over a string whose lines end in LF. A copy of it remembers the place. */
struct row_reader {
    const char *next;
    size_t lines_read;
    char delimiter; /* a space stands for any run of blanks */
};

/* Unquoted and trimmed, with typographic spaces and minus signs made plain. One that does not fit
 * ends in "...", so it reads as no number or time. */
struct cell {
    char text[CELL_BYTES];
};

struct row {
    struct cell cells[ROW_CELLS];
    size_t count;        /* without the empty cells at its end */
    size_t width;        /* with them */
    size_t line;         /* where it starts, from 1 */
    const char *more;    /* its second line, if a quoted cell runs on; else NULL */
    bool has_open_quote; /* it is then only its first line */
};

/* Passes over rows whose cells are all empty. False at the end. */
bool row_next(struct row_reader *reader, struct row *row);

/* Empty beyond the row's end. */
static inline struct cell row_cell(const struct row *row, size_t column)
{
    return column < row->count ? row->cells[column] : (struct cell){""};
}
