/* A time series from CSV as people save it. What one cell leaves ambiguous is settled from its
 * whole column, or refused with the option that would settle it. See sonde-history(1). */
#pragma once

#include "archive/archive.h"
#include "history/csv/options.h"
#include "input/numbers.h"
#include "input/rows.h"

struct csv_series {
    /* In order of time, and in base units if the quantity is known. A negative code has no value
     * and counts as unreachable. */
    struct samples samples;
    size_t *rows; /* for each sample, its place among the file's data rows, from 0 */
    struct cell name;
    enum quantity quantity;
    size_t skipped, first_skipped_line;  /* rows that had no time, such as totals */
    size_t short_rows, first_short_line; /* whose value may be the next column's */
    struct span blank; /* the longest run of rows without a value, unless --blank explains it */
};

enum { CSV_FILE_BYTES = 1 << 30 };

/* All of the source, for free(); NULL after the source has failed. */
char *csv_read_text(struct source *source);

/* Sets TZ if there is a zone. Free the series after a failure too. */
bool csv_series_parse(const char *text, const char *name, const struct csv_options *options,
                      struct csv_series *series, struct failure *failure);
void csv_series_free(struct csv_series *series);

/* Messages on stderr, if rows were skipped, short or long blank. */
void csv_report_skipped(const struct csv_series *series, const char *tool, const char *name);
