/* SIGINT, SIGTERM and SIGHUP end a tool in good order: it stops its work, prints what it has, and
 * then ends by that signal. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"

#include <stdbool.h>

/* `stop` runs in the handler; NULL takes it away again. Also ignores SIGPIPE and SIGXFSZ, so that
 * a closed or overlong output is an error like any other. */
void signals_catch(void (*stop)(void *context), void *context);

bool signals_caught(void);

/* Readable once a signal was caught; -1 before signals_catch. */
int signals_fd(void);

/* The last resort behind a timeout, for a write to a stalled pipe and the like: exits with `status`
 * and a message from `tool`, whatever the process is doing then. */
void signals_exit_after(nanos time, const char *tool, int status);

/* Ends the process by the signal that was caught, if one was. */
void signals_reraise(void);

/* For a wait before the work starts: fails if a signal has been caught. */
bool signals_pause_until(nanos time, struct failure *failure);
