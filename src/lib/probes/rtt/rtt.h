/* sonde-rtt. `run` measures against sonded; `conduct` also serves --stamp, --icmp and --tcp. */
#pragma once

#include "probes/engine.h"

struct rtt_options {
    int64_t packets, tcp_port;
    nanos gap, wait;
    bool stamp, icmp, per_packet;
};

extern const struct engine engine_rtt;
