/* What the fuzz targets share. See docs/reliability.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A target. It returns 0, or aborts. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition, ""))

/* The same, and a failure shows `text`. */
#define REQUIRE_OF(text, condition)                                                                \
    ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition, text))

_Noreturn void fuzz_fail(const char *file, int line, const char *condition, const char *text);

/* The part of an input that has not been used yet. */
struct feed {
    const uint8_t *data;
    size_t size;
};

/* Big-endian; bytes past the end read as 0. */
uint64_t feed_number(struct feed *feed, size_t width);

/* At most `size` bytes. */
struct feed feed_bytes(struct feed *feed, size_t size);

/* Up to the next newline, which is dropped. */
struct feed feed_line(struct feed *feed);

/* For free(), with a zero byte after it. */
char *feed_text(struct feed feed);

/* For free(), and no longer than it has to be, so that a read past its end shows. */
uint8_t *feed_copy(struct feed feed);

/* The path of a file in memory that holds these bytes until the next call. */
const char *feed_file(struct feed feed);
