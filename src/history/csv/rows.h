/* The rows and cells of delimited text, quoted as in RFC 4180, with any kind of line end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ROW_CELLS = 512, CELL_BYTES = 128 };

/* A copy of it remembers the place. */
struct row_reader {
    const char *next;
    size_t lines_read;
    char delimiter; /* a space stands for any run of blanks */
};

struct row {
    struct {
        const char *start, *end;
    } cells[ROW_CELLS];
    size_t count; /* without the empty cells at its end */
    size_t line;  /* where it starts, from 1 */
    bool has_open_quote;
};

/* Passes over rows whose cells are all empty. False at the end. */
bool row_next(struct row_reader *reader, struct row *row);

struct cell {
    char text[CELL_BYTES];
};

/* Unquoted, trimmed and cut to fit, with typographic spaces and minus signs made plain. Empty
 * beyond the row's end. */
struct cell row_cell(const struct row *row, size_t column);
