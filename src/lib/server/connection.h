/* An accepted TCP connection: its preamble and handshake, then requests, turns and tests. */
#pragma once

#include "server/server.h"

/* Takes over `fd`. */
void connection_open(struct port *port, int fd, const union address *peer);

/* Deadlines and heartbeats. */
void connections_tick(struct server *server);

/* Takes back the connections whose tests have finished. */
void connections_reap_tests(struct server *server);

/* Starts the tests whose turn has come, and tells the others their places. */
void connections_advance_queue(struct server *server);

void connections_close_all(struct server *server);
