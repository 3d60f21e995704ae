/* When descriptors run out. A connection that is left in the backlog would wait out its --silence
 * and then blame the path, so a spare descriptor serves to tell each one the cause. */
#pragma once

#include "base/nanos.h"

struct port;

struct shortage {
    int spare;   /* or -1 */
    nanos since; /* accepting has failed from then on; 0 if it works */
};

/* Takes a spare descriptor if there is none. */
void shortage_prepare(struct shortage *shortage);

/* After `listening` failed to accept with `error`. Turns its backlog away if that has lasted. */
void shortage_meet(struct port *port, int listening, int error);
