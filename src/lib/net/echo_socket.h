/* A socket for ICMP echoes. */
#pragma once

#include "net/socket.h"

/* A ping socket, or else a raw one, which root has where ping sockets are off. That gets every echo
 * reply to this host, and the errors of others' echoes. `host` is this one, for messages. -1 after
 * a failure. */
int echo_socket_open(const union address *peer, const struct origin *origin, const char *host,
                     struct failure *failure);
