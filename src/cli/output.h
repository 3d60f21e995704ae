/* Where records go, and in what format: -J, --format, -o, --quiet, --warning and --critical. */
#pragma once

#include "base/failure.h"
#include "flags.h"

enum { THRESHOLDS_BYTES = 1024 };

/* Starts as OUTPUT_DEFAULTS. */
struct output {
    const char *format;
    const char *path;  /* NULL for stdout */
    bool is_series;    /* the call asks for several records, so JSON is an array */
    bool mixes_series; /* they are not samples of one thing, so Prometheus needs them all */
    bool is_quiet;
    char warning[THRESHOLDS_BYTES], critical[THRESHOLDS_BYTES];

    int fd;             /* -1 for a file that is replaced */
    bool replaces_json; /* `fd` is then -1 until the first record */
    size_t records;     /* written so far */
    int error;          /* the errno of the first write that failed */
    struct {
        sonde_record **list;
        size_t count;
    } held;            /* for the formats that make one document of a call */
    sonde_state state; /* of the record held for Nagios */
};

#define OUTPUT_DEFAULTS                                                                            \
    {                                                                                              \
        .format = "text", .fd = 1                                                                  \
    }

void output_add_flags(struct flags *flags);

/* Takes the current flag if it is one of the output's. A bad value leaves `problem` set. */
bool output_take_flag(struct output *output, struct arguments *arguments);

/* Finds what would keep `probe`'s records from being written, before any is measured; `probe` is
 * NULL if it is not known yet. JSON and Prometheus replace a file, and the other formats append.
 * After a failure the output still works, on stdout if need be. */
bool output_open(struct output *output, const char *probe, struct failure *failure);

/* A record that a file cannot take goes to stdout, so that it is not lost. */
void output_record(struct output *output, const sonde_record *record);

/* The same, and its error as a message unless the output has shown it to a person. */
void output_report(struct output *output, const sonde_record *record, const char *tool);

/* Only text shows rows as they come; the other formats have them in the record. */
void output_interval(struct output *output, const sonde_record *interval);

/* Returns the exit status: `status`, unless the format has its own or, with a message, something
 * could not be written. */
int output_close(struct output *output, const char *tool, sonde_status status);

/* The exit status of a run that had to be ended by force. */
int output_timeout_status(const struct output *output);
