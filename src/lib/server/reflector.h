/* The datagrams that reach the shared UDP socket: hellos that open a test's links, and echoes.
 * Each needs a running test's token, and no answer is longer than what was received. */
#pragma once

#include "server/listener.h"

void reflector_take(struct port *port, int fd, const uint8_t *bytes, const struct arrival *arrival);
