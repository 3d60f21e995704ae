/* SIGINT, SIGTERM and SIGHUP end a tool in good order: it stops its work, prints what it has, and
 * then ends by that signal. */
#pragma once

#include <stdbool.h>

/* `stop` runs in the handler; NULL takes it away again. Also ignores SIGPIPE, so that a closed
 * output is an error like any other. */
void signals_catch(void (*stop)(void *context), void *context);

bool signals_caught(void);

/* Ends the process by the signal that was caught, if one was. */
void signals_reraise(void);
