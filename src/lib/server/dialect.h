/* What differs between the protocols that the server speaks, each on a port of its own. The
 * listeners, the address list, the limits, the queue and the log are the same for all. */
#pragma once

#include "base/failure.h"
#include "net/receive.h"

#include <stdint.h>

enum { PREAMBLE_BYTES_MAX = 40, DATAGRAM_PEEK_BYTES = 32 };

struct connection;
struct port;
struct test;

struct dialect {
    const char *log_prefix;
    /* Connections carry heartbeats, places in the queue, and one test after another. */
    bool converses;

    /* What every TCP connection starts with. */
    size_t preamble_bytes;
    bool (*is_plausible)(const uint8_t *bytes, size_t length);
    void (*take_preamble)(struct connection *connection);

    /* Acts on what the control connection has received between tests. */
    void (*take_messages)(struct connection *connection);
    void (*send_refusal)(struct connection *connection, const struct failure *failure);

    /* A datagram on the port's shared socket `fd`, cut to DATAGRAM_PEEK_BYTES. */
    void (*take_datagram)(struct port *port, int fd, const uint8_t *bytes,
                          const struct arrival *arrival);

    /* The test's thread. */
    void (*serve)(struct test *test);
};

extern const struct dialect dialect_sonde, dialect_iperf3;
