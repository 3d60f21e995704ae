/* Where a file keeps its series: the delimiter, the header and the columns. */
#pragma once

#include "history/csv/csv.h"
#include "input/times.h"

#define NO_COLUMN SIZE_MAX

struct csv_layout {
    const char *text;       /* with the titles */
    struct row_reader data; /* at the first row after the header */
    struct row header;      /* no cells if there is none */
    size_t time, clock;     /* `clock` is NO_COLUMN unless the time of day stands apart */
    size_t zone;            /* likewise for the time zone */
    size_t value;
    const char *time_format; /* NULL unless the user gave one for dates */
};

/* `text` must outlive the layout. Messages do not name the file. */
bool csv_layout_find(const char *text, const struct csv_options *options, struct csv_layout *layout,
                     struct failure *failure);

/* By its name, whatever the case, punctuation or unit in brackets, or by its number from 1. */
size_t csv_layout_column(const struct csv_layout *layout, const char *name);

/* Whether a row without a time, among the data, names the columns that are read. */
enum heading { HEADING_NONE, HEADING_SAME, HEADING_OTHER };
enum heading csv_layout_heading(const struct csv_layout *layout, const struct row *row);

/* Whether any cell has the name that the header gives the times. */
bool csv_layout_names_time(const struct csv_layout *layout, const struct row *row);

/* Whether the column of times has a date or a count since 1970. */
bool csv_layout_has_time(const struct csv_layout *layout, const struct row *row);

/* Whether any delimiter gives the next row of the text a time and a value in their columns. */
bool csv_layout_could_be_data(const struct csv_layout *layout, const char *line);

/* Whether what a row has beyond the header's columns is more than a note: a number that was
 * pushed there, or the header of a file that was joined on without a line end. */
bool csv_layout_is_overfull(const struct csv_layout *layout, const struct row *row);

/* A date in the user's format if there is one, or else in any order. */
bool csv_layout_is_date(const struct csv_layout *layout, const char *text,
                        struct written_time *time);
