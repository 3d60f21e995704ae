/* The far side of --ssh: sonded --one-shot reads a key from stdin, names its port on stdout, and
 * serves while stdin is open and a byte comes now and then. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"

#define ONE_SHOT_READY "sonded is ready on port "
#define ONE_SHOT_BEAT (5 * SECOND)

/* For a client that vanished without closing. Long, because the test itself can starve ssh. */
#define ONE_SHOT_SILENCE (120 * SECOND)

bool one_shot_take_key(sonde_server *server, struct failure *failure);

/* For a started server. Returns when the client has gone, or a signal was caught. */
void one_shot_serve(const sonde_server *server);
