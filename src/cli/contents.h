/* What a file holds, told from its start, so that a slip with -o costs nobody a file. */
#pragma once

#include <stddef.h>

enum contents {
    CONTENTS_BLANK,     /* nothing, or white space and a byte order mark */
    CONTENTS_SAME,      /* Sonde's results in the format that was asked about */
    CONTENTS_OTHER_LOG, /* the same in another format, which appends */
    CONTENTS_OTHER_TEXT,
    CONTENTS_NOT_TEXT,
};

/* How much of a file is judged. */
enum { CONTENTS_BYTES = 16384 };

/* `start` has `length` bytes, fewer than CONTENTS_BYTES, and then a NUL. */
enum contents contents_judge(const char *start, size_t length, const char *format);
