/* One task, by its own tool in a process of its own. */
#pragma once

#include "run/locks.h"

/* Waits for the task's turn and returns a new record, whatever happens. A host that does not
 * answer takes no turn. */
json_t *task_measure(const struct task *task, const struct locks *locks);
