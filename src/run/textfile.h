/* [prometheus]: one file with the latest of every series, for node_exporter's textfile collector.
 */
#pragma once

#include "archive/archive.h"

struct reading;

struct textfile {
    const char *path; /* NULL unless it is asked for */
    nanos forget;     /* a series that is older is left out; or 0 */
};

bool textfile_read(const struct reading *reading, struct textfile *textfile);

/* Whether textfile_write would be able to, and would replace nothing but metrics. */
bool textfile_check(const struct textfile *textfile, struct failure *failure);

/* Atomically. If the archive cannot be read, the file stays and the archive's failure is set. */
bool textfile_write(const struct textfile *textfile, struct archive *archive,
                    struct failure *failure);
