/* When the queue on the way to an iperf3 server has emptied, which its protocol does not tell.
 * Small datagrams follow the stream from a port of their own. A stock server has no socket for
 * them, so its host answers "port unreachable"; sonded returns them. */
#pragma once

#include "session/session.h"

/* For the moment at which the stream ends; it takes a few milliseconds. Returns a socket, or -1. */
int queue_probe_send(struct session *session);

/* Closes it. Returns when the first answer came, on the monotonic clock; NEVER if none has. */
nanos queue_probe_finish(const struct session *session, int *fd);
