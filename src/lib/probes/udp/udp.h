/* sonde-udp. */
#pragma once

#include "probes/engine.h"
#include "probes/udp/plan.h"

struct udp_options {
    double rate_bps;
    nanos time, interval;
    int64_t bytes, length, streams, window;
    bool poisson, no_offload, udp, iperf3;
};

extern const struct engine engine_udp;

/* All but the codec and the sockets. `room` is the payload that the path carries whole. */
struct udp_plan udp_plan_from(const struct udp_options *options, size_t room);

/* Gives a stream's socket its buffers; a link_preparer, whose context is the options. */
bool udp_prepare_socket(struct session *session, int fd, size_t index, void *options);
