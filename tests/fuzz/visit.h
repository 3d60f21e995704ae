/* One connection to a server that has no port and runs no test: whatever it admits stays in its
 * queue, so no input can cause traffic. */
#pragma once

#include "fuzz.h"
#include "server/server.h"

struct visit {
    struct server server;
    int fd; /* the client's end */
};

void visit_begin(struct visit *visit, bool is_iperf3);

/* Empties `out` into the server, lets it act, and adds its answer to `in`. */
void visit_exchange(struct visit *visit, struct byte_queue *out, struct byte_queue *in);

/* Also requires that an admitted test is within the server's limits. */
void visit_end(struct visit *visit);

/* A line that is a message is framed, and sealed if there is a key. Any other goes as it is. */
void put_line(struct framing *framing, struct feed line);

/* A descriptor from which these bytes can be received, and then the end of the connection. Close
 * `*other_end` after it. */
int connection_holding(const struct byte_queue *bytes, int *other_end);
