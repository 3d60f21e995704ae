/* What an analysing subcommand was given to read: an archive, records as JSON, or CSV. */
#pragma once

#include "history/commands/command.h"

struct study_input {
    const char *name;        /* for messages */
    struct archive *archive; /* records from a file are put in a scratch one */
    char *csv;               /* the whole text, if there is no archive */
};

/* Opens the first operand, and refuses options that are for another kind of input. `metric` is the
 * one asked for, or NULL. Close it after a failure too. */
bool study_input_open(struct invocation *call, const char *metric, struct study_input *input);
void study_input_close(struct study_input *input);
