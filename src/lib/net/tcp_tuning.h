/* The settings of a socket that carries bulk TCP in one direction. */
#pragma once

#include "base/failure.h"

#include <stdint.h>

enum { CONGESTION_NAME_BYTES = 16 };

/* Zero leaves a setting to the kernel. */
struct tcp_tuning {
    const char *congestion;
    int64_t window; /* bytes of socket buffer; setting it turns autotuning off */
    int64_t mss;
    double rate_bps;
    int64_t burst_bytes; /* the writer keeps the rate, in bursts of this size */
    bool no_delay;
};

/* Best before connect: a segment size set later binds this end alone. Closing the socket will
 * discard its backlog, which on a slow link could take minutes to drain. `host` is for messages. */
bool tcp_tune(int fd, const struct tcp_tuning *tuning, bool sends, const char *host,
              struct failure *failure);

/* "" if unknown. */
void tcp_congestion_name(int fd, char name[CONGESTION_NAME_BYTES]);

/* The send or receive buffer as the kernel counts it, twice what was asked for; NAN if unknown. */
double tcp_buffer_bytes(int fd, bool sends);
