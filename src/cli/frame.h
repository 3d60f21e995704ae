/* What every measuring tool has around its own work: the output flags, --lock and --splay, a
 * --timeout that holds, signals and the exit status.
 *
 *     frame_init; flags_add_table(&frame.flags, ...); frame_answer_standard;
 *     frame_take_flag for each flag; frame_begin; output_report for each record; frame_end */
#pragma once

#include "cron.h"
#include "output.h"

struct frame {
    const char *tool;
    struct flags flags;
    struct output output;
    struct options cron;
    struct failure failure; /* the first thing that went wrong before the work */
    nanos began;
    nanos deadline; /* monotonic; NEVER without a timeout */
    int lock_fd;
};

void frame_init(struct frame *frame, const char *tool);

/* Adds the frame's flags after the tool's own. True if it answered --help or --version. */
bool frame_answer_standard(struct frame *frame, char **argv, const char *operands,
                           const char *summary);

/* Takes the current flag if it is the frame's, or a row of one of the `count` sets. */
bool frame_take_flag(struct frame *frame, struct arguments *arguments, struct options *sets,
                     size_t count);

/* Catches signals, opens the output and, unless something has failed, waits for the turn to
 * start. `timeout` counts from frame_init, and 0 is none. Even after false, report a record. */
bool frame_begin(struct frame *frame, const char *probe, nanos timeout);

/* Closes the output, and returns the exit status or ends by the signal that was caught. */
int frame_end(struct frame *frame, sonde_status status);
