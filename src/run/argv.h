/* The words of a command line. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. `list` ends in NULL. Running out of memory is remembered. */
struct argv {
    char **list;
    size_t count;
    bool failed;
};

void argv_add(struct argv *words, const char *format, ...) PRINTF_LIKE(2);

/* Splits at spaces outside quotes, and puts `host`, unless NULL, for "{host}". False if a quote
 * stays open. */
bool argv_add_line(struct argv *words, const char *line, const char *host);

/* The tool of that name beside this program, or else on PATH. */
void argv_add_tool(struct argv *words, const char *name);

void argv_free(struct argv *words);
