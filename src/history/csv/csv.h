/* A time series from CSV as people save it. What one cell leaves ambiguous is settled from its
 * whole column, or refused with the option that would settle it. See sonde-history(1). */
#pragma once

#include "archive/samples.h"
#include "history/csv/numbers.h"
#include "history/csv/options.h"
#include "history/csv/rows.h"

#include <stdio.h>

struct csv_series {
    /* In order of time, and in base units if the quantity is known. A negative code has no value
     * and counts as unreachable. */
    struct samples samples;
    size_t *rows; /* for each sample, its place among the file's data rows, from 0 */
    struct cell name;
    enum quantity quantity;
    size_t skipped, first_skipped_line; /* rows that had no time, such as totals */
};

/* Reads to the end of `file`. Sets TZ if there is a zone. Free the series after a failure too. */
bool csv_read(FILE *file, const char *name, const struct csv_options *options,
              struct csv_series *series, struct failure *failure);
void csv_series_free(struct csv_series *series);

/* The same in two steps, for several columns of one input. The text is for free(). */
char *csv_read_text(FILE *file, const char *name, struct failure *failure);
bool csv_parse(const char *text, const char *name, const struct csv_options *options,
               struct csv_series *series, struct failure *failure);

/* A message on stderr, if rows were skipped. */
void csv_report_skipped(const struct csv_series *series, const char *tool, const char *name);
