/* Whether a program is at work or only waits, told by the processor time that it takes. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed but for `pid`. */
struct activity {
    pid_t pid;
    nanos used, looked, worked;
};

#define ACTIVITY_PERIOD (500 * MILLISECOND)

/* Call it once in each ACTIVITY_PERIOD. Returns for how long the process and its descendants have
 * only waited; 0 if that cannot be told. */
nanos activity_idle_for(struct activity *activity);
