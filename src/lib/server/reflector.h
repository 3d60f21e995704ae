/* The datagrams that reach the shared UDP socket: hellos that open a test's links, and echoes.
 * Each needs a running test's token, and no answer is longer than what was received. */
#pragma once

struct server;

void reflector_serve(struct server *server, int fd);
