/* Cuts a stream into JSON objects without parsing them: one a line, indented, or in an array. A
 * broken one costs only itself. */
#pragma once

#include "base/text.h"

#include <stdio.h>

/* Starts as {.file = file}. */
struct objects {
    FILE *file;
    struct text text; /* the current piece; an object has no white space outside its strings */
    size_t line;      /* where it began, from 1 */

    char *buffer;
    size_t buffer_size, lines_read;
    const char *at, *end;
};

enum piece {
    PIECE_END, /* or an error of the file */
    PIECE_OBJECT,
    PIECE_CUT_OFF, /* an object that does not end */
    PIECE_OTHER,   /* the rest of a line that is no JSON */
};

enum piece objects_next(struct objects *objects);
void objects_free(struct objects *objects);
