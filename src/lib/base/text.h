/* A growing string, and cleaning of text from outside. */
#pragma once

#include "base/macros.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. Running out of memory is remembered, so only text_finish needs a check. */
struct text {
    char *data;
    size_t length, capacity;
    bool failed;
};

void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_list(struct text *text, const char *format, va_list arguments);
void text_add_bytes(struct text *text, const char *bytes, size_t length);

/* Adds `words` and a newline, folded at 100 columns; continuation lines start at `indent`. */
void text_add_folded(struct text *text, size_t indent, const char *words);

/* Hands over the string, for free(); NULL if memory ran out. */
char *text_finish(struct text *text);

/* Replaces, with '?', each byte of a control character or of invalid UTF-8. */
void text_make_printable(char *string);
bool text_is_printable(const char *string);

/* Whether `word` is one of `words`, which have spaces between them and may be NULL. */
bool has_word(const char *words, const char *word);

/* Copies as much as fits, made printable. NULL copies as "". */
void text_copy_printable(char *to, size_t size, const char *from);
