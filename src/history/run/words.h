/* The words of a command line. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. `list` ends in NULL. Running out of memory is remembered. */
struct words {
    char **list;
    size_t count;
    bool failed;
};

void words_add(struct words *words, const char *format, ...) PRINTF_LIKE(2);

/* Splits at spaces outside quotes, and puts `host`, unless NULL, for "{host}". False if a quote
 * stays open. */
bool words_add_line(struct words *words, const char *line, const char *host);

/* The tool of that name beside this program, or else on PATH. */
void words_add_tool(struct words *words, const char *name);

void words_free(struct words *words);
