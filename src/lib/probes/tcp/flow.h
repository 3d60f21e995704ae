/* One end of one direction of a TCP test: it moves the data, watches it, and says when the test
 * has run its course. It has no control connection, so the peer can be any program. */
#pragma once

#include "net/cpu.h"
#include "net/interface.h"
#include "net/tcp_handshake.h"
#include "probes/tcp/meter.h"
#include "probes/tcp/options.h"

struct flow_setup {
    const struct tcp_options *options;
    const int *fds; /* options->streams of them, after tcp_tune; they stay the caller's */
    const union address *peer; /* it and `origin` outlive the flow */
    const struct origin *origin;
    nanos idle_rtt;
    struct disk *disk; /* or NULL */
    int cpu;           /* or -1 */
    bool sends;
    bool accepted; /* the peer opened the connections */
};

/* Starts zeroed. */
struct flow {
    const struct tcp_options *options;
    struct bulk *bulk; /* NULL unless it is running */
    struct meter *meter;
    const struct disk *disk;
    nanos origin; /* monotonic */
    nanos patience, next_row;
    struct thread_times watcher_at_start;
    struct host_times host_at_start;
    int incoming_cpu; /* that takes the first stream's packets */
    struct host_times interrupts_at_start;
    const union address *peer;
    const struct origin *source;
    struct interface_drops drops_at_start;
    struct tcp_handshake handshake; /* of the first stream */
};

bool flow_start(struct flow *flow, const struct flow_setup *setup, struct failure *failure);

/* When to call flow_advance next, on the monotonic clock. */
nanos flow_due(const struct flow *flow);

/* Takes a sample. Returns an interval's row if one has ended, or NULL. */
json_t *flow_advance(struct flow *flow);

/* Whether its time is up, its bytes are delivered or its rate is steady. */
bool flow_is_complete(const struct flow *flow);

/* How long nothing has been delivered. */
nanos flow_stalled_for(const struct flow *flow);

/* The row for what is left since the last one, or NULL if that is too little for a rate. */
json_t *flow_last_row(struct flow *flow);

/* Stops and frees it, and returns its figures, this host's under "sender" or "receiver". A sender
 * goes on sending its backlog until the caller closes the sockets. */
json_t *flow_finish(struct flow *flow, bool broke_off);
