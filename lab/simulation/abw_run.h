/* A whole run of sonde-abw's plan over a modelled path, between modelled hosts. */
#pragma once

#include "model/path_spec.h"
#include "probes/abw/estimate/train_plan.h"
#include "simulation/on_off_sources.h"

struct host_spec {
    nanos send_cost;     /* of one call */
    nanos segment_cost;  /* of each further packet in an offloaded burst */
    nanos receive_cost;  /* of one packet, before it gets its timestamp */
    size_t socket_bytes; /* the receiver's socket drops what a train brings beyond this; 0: none */
    nanos timestamp_jitter; /* mean of an exponential error on each timestamp, at both ends */
    nanos cold_start; /* the receiver is this late for a packet after a millisecond without any */
    nanos slow_start; /* and this late on top of that, every time */
    nanos wake_time;  /* the receiver sleeps when idle, and takes about this long to wake */
    double skew;      /* the receiver's clock runs fast by this share */
    nanos clock_step; /* of either clock, either way, inside a train of every third round */
    /* The sender, a virtual switch behind it and the receiver each pause at random. */
    nanos pause;        /* mean length */
    double pause_share; /* of the time */
};

struct abw_scenario {
    struct path_spec path;
    struct sources_spec sources; /* if any, they make the load of the second hop */
    struct host_spec hosts;
    struct plan_limits limits; /* the RTT is taken from the path */
};

struct abw_outcome {
    struct bandwidth bandwidth;
    double true_capacity,
        true_available; /* of varying links and many sources, while the run lasted */
    size_t bytes, packets, packet_size;
    double seconds;
    double longest_queue; /* seconds by which the delay grew at most */
};

/* Everything random follows from the path's seed. Aborts if memory runs out. */
struct abw_outcome abw_simulate(const struct abw_scenario *scenario);
