/* sonde-sweep: its command line, and the run that it asks for. */
#pragma once

#include "cli/frame.h"
#include "cli/ssh.h"
#include "sweep/folder.h"

struct sweep_options {
    struct option_list vary, pairs;
    const char *out, *before_cell;
    int64_t repeat;
    nanos rest;
    double max_loss;
    bool total_window, dry_run, svg, report, compare;
};

enum { SET_SWEEP, SET_SSH, SWEEP_SETS };

struct sweep {
    struct frame frame; /* its failure is the sweep's */
    struct options sets[SWEEP_SETS];
    const struct sweep_options *options;
    const char *operands[2];
    size_t operand_count;
    nanos timeout;

    struct plan plan; /* until the folder takes it over */
    struct folder folder;
    struct ssh_far_end far;
};

int sweep_main(int argc, char **argv);

/* Reads the whole command line, also after a mistake. False if it was --help or --version. */
bool sweep_read_command(struct sweep *sweep, char **argv);

/* Measures the cells that the folder lacks, and returns how it went. */
sonde_status sweep_run(struct sweep *sweep);

/* Hands `text` to the person: in the output if that is text, and else on stderr. */
void sweep_say(struct sweep *sweep, struct text *text);

/* To the output, unless that is text. `context` is the sweep. */
void sweep_emit(void *context, const json_t *record);
