/* One task, from the check of its host to its record. */
#pragma once

#include "run/lineup.h"
#include "run/locks.h"

/* Waits for its turn and returns a new record, whatever happens. A command or a test against an
 * iperf server gives up its turn, and runs on, once it has only waited for longer than is usual.
 * If it then succeeds, that becomes its `usual_wait`. */
json_t *task_measure(const struct lineup *lineup, struct place *place, const struct locks *locks);
