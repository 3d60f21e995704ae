/* An INI file as people type it: KEY = VALUE under [KIND NAME], with comments after # or ;. Unlike
 * libinih, it keeps empty sections and every line's number. */
#pragma once

#include "base/failure.h"

#include <stddef.h>

struct ini_entry {
    char *key;   /* in lower case, with dashes for underscores */
    char *value; /* NULL for a key that stands alone */
    size_t line;
};

struct ini_section {
    char *kind; /* in lower case; "" before the first heading */
    char *name; /* "" if it has none */
    size_t line;
    struct ini_entry *entries;
    size_t count;
};

struct ini {
    const char *path;
    struct ini_section *sections; /* the first is what stands before any heading */
    size_t count;
};

/* Free it after a failure too. */
bool ini_read(struct ini *ini, const char *path, struct failure *failure);
void ini_free(struct ini *ini);

/* NULL if there is none. `section` may be NULL. */
const struct ini_entry *ini_find(const struct ini_section *section, const char *key);

/* Fails with "PATH:LINE: " before the message. */
bool ini_fail(const struct ini *ini, size_t line, struct failure *failure, const char *format, ...)
    PRINTF_LIKE(4);
