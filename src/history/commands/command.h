/* What sonde-history's subcommands share. */
#pragma once

#include "archive/archive.h"
#include "base/option.h"

/* A command line, read. */
struct invocation {
    const char *tool;           /* for messages */
    const void *options;        /* the values of the command's table */
    struct selection selection; /* everything, unless the command `selects` */
    char **operands;            /* ends in NULL */
    size_t operand_count;
    struct failure failure; /* main prints it, and takes the exit status from it */
};

struct command {
    const char *name, *operands, *summary;
    size_t least_operands, most_operands;
    const struct option_table *options; /* may be NULL */
    bool selects; /* takes --source, --target, --probe, --direction, --since and --until */

    /* Prints to stdout, which main flushes and checks. */
    void (*run)(struct invocation *call);
    bool is_tool; /* `name` is that of a program of its own */
};

/* Runs the command with the words from its own name on, and returns the exit status. */
int command_main(const struct command *command, char **argv);

enum { COMMAND_TABLES = 2 };

/* The tables of its options, the selection's last; NULL for one that it lacks. */
const struct option_table *command_table(const struct command *command, size_t index);

/* A time in UTC ("2026-12-25", "2026-12-25T09:00:00Z"), or an age before now ("90d"). */
bool parse_moment(const char *text, nanos *since_epoch);

extern const struct command command_import, command_export, command_list, command_prune;
extern const struct command command_changes, command_alarms, command_forecast, command_compare;
