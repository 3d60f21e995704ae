/* Other programs: started without a shell, in a process group of their own that ends with them and
 * with this process, even if that is killed. Any thread may run a child. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"
#include "base/text.h"

#include <sys/resource.h>
#include <sys/types.h>

enum child_stream {
    CHILD_NULL,
    CHILD_INHERIT,
    CHILD_PIPE,      /* input: `input_fd`; output: kept in `output`; errors: in `last_words` */
    CHILD_TO_STDERR, /* output and errors go on to this process's stderr */
};

struct child_plan {
    char *const *argv; /* argv[0] is looked up on PATH */
    enum child_stream input, output, errors;
    bool may_prompt;    /* lend it the terminal, if child_can_prompt */
    const char *folder; /* to run in, or NULL */
};

enum { CHILD_OUTPUT_BYTES = 256 << 20 };

struct child {
    const char *name;
    pid_t pid, group;
    int input_fd; /* a socket, so that send() can avoid SIGPIPE */
    int status;   /* of waitpid, once `has_exited` */
    bool has_exited;
    struct rusage usage; /* with that of the children that it waited for */
    nanos began, ended;  /* monotonic */
    struct text output;  /* `failed` beyond CHILD_OUTPUT_BYTES */
    char last_words[512];

    int output_fd, errors_fd, exit_fd, lifeline_fd, terminal_fd;
    bool echoes_errors;
};

/* Whether this process is in the foreground of a terminal. */
bool child_can_prompt(void);

/* child_end and child_free are needed after a failure too. */
bool child_start(struct child *child, const struct child_plan *plan, struct failure *failure);

/* Waits until the child writes or exits, the monotonic `deadline` comes or `cancel_fd` (or -1) is
 * readable. False for the last two. */
bool child_poll(struct child *child, nanos deadline, int cancel_fd);

/* The same until it has exited; fails with CAUSE_TIMEOUT or CAUSE_CANCELLED. */
bool child_wait(struct child *child, nanos deadline, int cancel_fd, struct failure *failure);

void child_take_terminal_back(struct child *child);

/* Ends the whole group: SIGTERM and up to a second for a child that still runs, then SIGKILL. */
void child_end(struct child *child);

/* For a child that has exited: true for status 0, else fails with `cause` and its last words. */
bool child_succeeded(const struct child *child, enum cause cause, struct failure *failure);

/* Start, wait, end and succeeded (CAUSE_COMMAND) in one. `input` is NULL, or the text for a plan
 * whose input is CHILD_PIPE. */
bool child_run(struct child *child, const struct child_plan *plan, const char *input,
               nanos deadline, int cancel_fd, struct failure *failure);

void child_free(struct child *child);
