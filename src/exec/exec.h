/* Any other program as a probe: times a command, or reads its figures from JSON. Link sonde_exec.
 */
#pragma once

#include "base/option.h"
#include "record/record.h"

struct exec_options {
    const char *file, *input, *encoding, *parse, *name, *target;
    int64_t bytes;
    struct option_list metrics, labels;
    nanos timeout; /* the caller turns it into a deadline */
    bool reverse;
};

/* sonde-exec's own options, whose values are a struct exec_options. */
extern const struct option_table exec_table;

struct exec_call {
    const struct exec_options *options;
    char *const *argv; /* NULL or empty to read a saved result */
    nanos deadline;    /* monotonic */
    int cancel_fd;     /* ends the command once it is readable; or -1 */
    bool is_attended;  /* the command gets stdin and the terminal */
    bool shows_output; /* what it prints goes to stderr */
};

/* Finds options that are missing or contradict each other. */
bool exec_validate(const struct exec_call *call, struct failure *failure);

/* Returns a new record, whatever happens. If `*failure` is set already, nothing runs and the record
 * is of that failure. */
json_t *exec_measure(const struct exec_call *call, struct failure *failure);
