/* Command lines: options before or after the operands, long ones never abbreviated (getopt_long
 * cannot be told that), short ones bundled. */
#pragma once

#include "base/option.h"

#include <sonde/sonde.h>
#include <stdbool.h>

struct flag {
    const char *name, *alias, *letter;
    const char *value; /* its name in --help; NULL for a switch */
    const char *fallback, *help;
    void (*act)(void); /* arguments_next calls this in place of handing the flag out */
};

enum { FLAGS_MAX = 96 };

struct flags {
    struct flag list[FLAGS_MAX];
    size_t count;
    bool end_at_operand; /* what follows the first is another program's */
};

void flags_add(struct flags *flags, const struct flag *list, size_t count);
void flags_add_option(struct flags *flags, const sonde_option *option);
void flags_add_table(struct flags *flags, const struct option_table *table);

/* --debug, and --help and --version, which flags_answer_standard acts on. */
void flags_add_standard(struct flags *flags);

enum argument_kind {
    ARGUMENT_END,
    ARGUMENT_FLAG,
    ARGUMENT_OPERAND,
    ARGUMENT_UNKNOWN, /* `text` is the option as typed, and `problem` says that there is none */
    ARGUMENT_BAD,     /* see `problem` */
};

/* Starts as {.flags = &flags, .rest = argv + 1}. */
struct arguments {
    const struct flags *flags;
    char **rest;
    const char *bundle; /* letters left in the current word */
    bool operands_only; /* after "--" */

    const struct flag *flag;
    const char *text; /* the flag's value, or the operand */
    char unknown[64];
    char problem[200];
};

enum argument_kind arguments_next(struct arguments *arguments);

struct usage {
    const char *tool, *operands, *summary;
};

/* Prints the help or the version if the command line asks for one, and returns whether it did. */
bool flags_answer_standard(const struct flags *flags, char **argv, const struct usage *usage);
