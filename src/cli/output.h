/* Where records go, and in what format: -J, --format, -o, --quiet, --warning and --critical. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"
#include "flags.h"

enum { THRESHOLDS_BYTES = 1024 };

enum format_mode {
    APPENDS_PROSE,   /* for people, with rows as they come */
    APPENDS_LINES,   /* a line for each record or direction */
    APPENDS_ROWS,    /* in the columns of the file's own header */
    APPENDS_VERDICT, /* one for the whole call, which is also its exit status */
    REPLACES_DOCUMENT,
    REPLACES_EXPOSITION,
};

/* Starts as OUTPUT_DEFAULTS. */
struct output {
    const char *format;
    const char *path;  /* NULL for stdout */
    bool is_series;    /* the call asks for several records, so JSON is an array */
    bool mixes_series; /* they are not samples of one thing, so Prometheus needs them all */
    bool is_quiet;
    char warning[THRESHOLDS_BYTES], critical[THRESHOLDS_BYTES];
    const char *spared[8];
    size_t spared_count;

    bool is_plain;   /* `path` names a regular file, which is followed by that name */
    bool is_checked; /* the open log is known to be of this format */
    int fd;          /* for a plain file, -1 while none is open */
    size_t records;  /* written so far */
    int error;       /* the errno of the first write that failed */
    struct {
        sonde_record **list;
        size_t count;
    } held;            /* for the formats that make one document of a call */
    sonde_state state; /* of the record held for Nagios */
    bool is_behind;    /* the exposition lacks a record */
    nanos rests_until; /* it is not rewritten before */
};

#define OUTPUT_DEFAULTS                                                                            \
    {                                                                                              \
        .format = "text", .fd = 1                                                                  \
    }

void output_add_flags(struct flags *flags);

/* Takes the current flag if it is one of the output's. A bad value leaves `problem` set. */
bool output_take_flag(struct output *output, struct arguments *arguments);

/* A file that the tool uses otherwise, and that -o must not name. "-" is stdin. */
void output_spare(struct output *output, const char *path);

/* Finds what would keep `probe`'s records from being written, before any is measured; `probe` is
 * NULL if it is not known yet. JSON and Prometheus replace a file, and the other formats append.
 * Either way the file has to be blank or of that format, now and whenever another takes its name.
 * After a failure the output still works, on stdout if need be. */
bool output_open(struct output *output, const char *probe, struct failure *failure);

/* A record that a file cannot take goes to stdout, so that it is not lost. */
void output_record(struct output *output, const sonde_record *record);

/* The same, and its error as a message unless the output has shown it to a person. */
void output_report(struct output *output, const sonde_record *record, const char *tool);

/* Only text shows rows as they come; the other formats have them in the record. */
void output_interval(struct output *output, const sonde_record *interval);

/* A tool's own lines, for the text format. NULL stands for a lack of memory. */
void output_prose(struct output *output, const char *lines);

/* When records of mixed series come fast, a Prometheus file is not rewritten for each. A tool that
 * may then be idle for long calls this now and then. */
void output_catch_up(struct output *output);

/* Returns the exit status: `status`, unless the format has its own or, with a message, something
 * could not be written. */
int output_close(struct output *output, const char *tool, sonde_status status);

/* The exit status of a run that had to be ended by force. */
int output_timeout_status(const struct output *output);
