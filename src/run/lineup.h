/* The order in which one round's tasks take their turns. Any thread may call lineup_take and the
 * functions after it. */
#pragma once

#include "run/config.h"

#include <stdatomic.h>

struct place {
    const struct task *task;
    bool failed_last;         /* in the round before */
    nanos usual_wait;         /* see task_measure, which may change it */
    _Atomic nanos held_until; /* the monotonic time until which bulk tests behind it wait for it */
};

/* Starts zeroed but for `places`, with room for every task. */
struct lineup {
    struct place *places;
    size_t count;
    atomic_size_t taken;
};

/* Once it is filled: the lightest first, so that none of those is kept behind bulk tests, and last
 * what may turn out to be dead. */
void lineup_sort(struct lineup *lineup);

/* NULL at the end. The place is kept for a moment, while its host is checked. */
struct place *lineup_take(struct lineup *lineup);

/* Waits, if it is a bulk test, until those ahead have left. Fails after a signal. */
bool lineup_await(const struct lineup *lineup, struct place *place, struct failure *failure);

/* Once it has its turn, or needs none. */
void lineup_leave(struct place *place);
