/* A file as people save it, read as a stream of UTF-8. */
#pragma once

#include "base/failure.h"

#include <stdio.h>

/* `path` is "-" for stdin. UTF-16 is converted and a byte order mark dropped; other bytes pass as
 * they are. For fclose(); NULL after a failure. */
FILE *input_open(const char *path, struct failure *failure);

/* For messages. */
const char *input_name(const char *path);
