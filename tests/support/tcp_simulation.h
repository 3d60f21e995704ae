/* TCP over the lab's model of a path, packet by packet, as the plateau finder would see it. */
#pragma once

#include "model/path_spec.h"
#include "probes/tcp/estimate/plateau.h"
#include "probes/tcp/estimate/policer_watch.h"
#include "support/tcp_stack.h"

struct tcp_scenario {
    struct path_spec path; /* the whole round trip is its delay */
    enum stack_kind stack;
    size_t streams;
    bool competitor;          /* a CUBIC flow that began ten seconds earlier */
    double early_exit;        /* see struct stack; in packets */
    double receive_window;    /* in packets; 0 for no limit */
    nanos autotuning;         /* until then the receive window stays at its first 56 packets */
    nanos stall, stall_every; /* acknowledgements are held up so long, once in each period */
    nanos long_test;          /* go on for this long in all; 0 to stop with the quick test */
};

struct tcp_outcome {
    enum plateau_kind kind;
    double quick_bps, quick_s;
    double quick_bytes;     /* sent, retransmissions and what was in flight included */
    double long_bps;        /* after slow start */
    double long_spread_bps; /* the standard deviation of its seconds */
    struct token_bucket policer;
};

enum { SIMULATED_MSS = 1448, SIMULATED_PACKET = 1500 };

struct tcp_outcome simulate_tcp(const struct tcp_scenario *scenario);
