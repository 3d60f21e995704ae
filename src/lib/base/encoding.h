/* Bytes to UTF-8, for every file that is read as text. */
#pragma once

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>

#define BYTE_ORDER_MARK "\ufeff"

/* Stands for a byte that the encoding does not allow. No UTF-8 has it. */
#define UNDECODED '\xff'

/* The encoding that a byte order mark at the start names, or NULL. */
const char *encoding_of_mark(const char *bytes, size_t length);

/* For iconv_close; NULL if this system does not know the encoding. */
iconv_t decoder_open(const char *encoding);

/* Converts what fits in `size`, moves `*from` and `*left` past it, and returns the length made. A
 * character that is incomplete waits for more, unless the bytes `are_last`. */
size_t decoder_run(iconv_t decoder, char **from, size_t *left, bool are_last, char *to,
                   size_t size);
