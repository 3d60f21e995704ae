/* Where a file keeps its series: the delimiter, the header and the columns. */
#pragma once

#include "history/csv/csv.h"
#include "history/csv/rows.h"

#define NO_COLUMN SIZE_MAX

struct csv_layout {
    struct row_reader data; /* at the first row after the header */
    struct row header;      /* no cells if there is none */
    size_t time, clock;     /* `clock` is NO_COLUMN unless the time of day stands apart */
    size_t value;
};

/* `text` must outlive the layout. Messages do not name the file. */
bool csv_layout_find(const char *text, const struct csv_options *options, struct csv_layout *layout,
                     struct failure *failure);

/* By its name, whatever the case, punctuation or unit in brackets, or by its number from 1. */
size_t csv_layout_column(const struct csv_layout *layout, const char *name);

/* From a name such as "rtt (ms)" or "throughput_bps"; unknown if it has none. */
struct unit unit_in_name(const char *name);
