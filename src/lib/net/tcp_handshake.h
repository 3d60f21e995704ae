/* What this end put into a TCP handshake, and what came of it. */
#pragma once

#include <stdbool.h>

struct handshake_options {
    bool window_scaling, sack, timestamps, ecn;
    double mss_bytes; /* payload, after the options in use; NAN if unknown */
};

struct tcp_handshake {
    bool is_known;
    struct handshake_options offered; /* by the end that accepted: what it would agree to */
    struct handshake_options negotiated;
};

/* Read it before data flows. Where this host may have held an option back, it is not "offered",
 * and where it may have lowered the MSS itself, the negotiated one is unknown. */
struct tcp_handshake tcp_handshake_read(int fd, bool accepted);
