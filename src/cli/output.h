/* Where records go, and in what format: -J, --format and -o. */
#pragma once

#include "flags.h"

/* Starts as OUTPUT_DEFAULTS. */
struct output {
    const char *format;
    const char *path; /* NULL for stdout */
    bool is_series;   /* the call asks for several records, so JSON is an array */
    int fd;
    size_t records;
    int error; /* the errno of the first write that failed */
};

#define OUTPUT_DEFAULTS                                                                            \
    {                                                                                              \
        .format = "text", .fd = 1                                                                  \
    }

void output_add_flags(struct flags *flags);

/* Takes the current flag if it is one of the output's. A bad value leaves `problem` set. */
bool output_take_flag(struct output *output, struct arguments *arguments);

/* A file is appended to, but for JSON, which is one document. False with errno set; the output is
 * then stdout. */
bool output_open(struct output *output);

void output_record(struct output *output, const sonde_record *record);

/* Only text shows rows as they come; the other formats have them in the record. */
void output_interval(struct output *output, const sonde_record *interval);

/* False, with a message, if anything could not be written. */
bool output_close(struct output *output, const char *tool);
