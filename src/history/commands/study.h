/* What the analysing subcommands share: their series come from records or from CSV.
 * The options of each start with a struct csv_options. */
#pragma once

#include "history/commands/study_input.h"
#include "history/csv/csv.h"
#include "history/phrases.h"

struct study {
    struct samples samples;
    const struct series *series; /* NULL for CSV */
    const size_t *rows;          /* NULL for records */
    const char *metric;          /* or the column's name */
    enum quantity quantity;
};

/* Visits the CSV file of the first operand, or each selected series of the archive that has
 * `metric`: if that is NULL, with its main one. Stops at a failure. */
void study_each(struct invocation *call, const char *metric,
                void (*visit)(struct invocation *call, const struct study *study));

/* The same for CSV that is open already. */
void study_csv(struct invocation *call, const struct study_input *input,
               void (*visit)(struct invocation *call, const struct study *study));

/* Borrows from `csv` the part within `span`. */
struct study study_of_csv(const struct csv_series *csv, struct span span);

/* NULL if the series has no figure worth following. */
const char *main_metric(const struct series *series);

/* A new object with the keys that say which series it is. */
json_t *study_identity(const struct study *study);

/* A line for a person, with the same. */
void study_print_title(const struct study *study);

/* Prints the object as a line, and drops it. */
void print_json_line(json_t *object);

bool is_jsonl(const char *format);

#define FORMAT_ROW(options)                                                                        \
    "format", .type = OPTION_TEXT, .offset = offsetof(options, format), .value = "FORMAT",         \
              .fallback = "text", .choices = "text jsonl", .help = "text or jsonl"
#define METRIC_ROW(options)                                                                        \
    "metric", .type = OPTION_TEXT, .offset = offsetof(options, metric), .value = "KEY",            \
              .help = "of an archive's series, if not their main one"
