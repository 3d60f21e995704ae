/* The sender and the receiver at one end of a UDP test in iperf3's protocol. */
#pragma once

#include "iperf3/control.h"
#include "probes/udp/outcome.h"
#include "probes/udp/receiver.h"

struct iperf3_streams {
    struct iperf3_test *test;
    enum direction out, in;
    struct udp_plan plans[DIRECTIONS];
    struct udp_outcome outcomes[DIRECTIONS];
    struct udp_sender *sender;     /* NULL unless it runs */
    struct udp_receiver *receiver; /* NULL if this end only sends */
    nanos started_at, sent_at;     /* the latter is 0 until the sender has stopped */
    struct iperf3_results ours, theirs;
};

/* Once the test is running. `plan` lacks its sockets, length and codec. NULL after a failure. */
struct iperf3_streams *iperf3_streams_start(struct iperf3_test *test, const struct udp_plan *plan);

/* Waits a moment, and stops a sender that has finished. False once the test is over. */
bool iperf3_streams_turn(struct iperf3_streams *streams);

/* How long nothing has been sent or has arrived. */
nanos iperf3_streams_idle_for(struct iperf3_streams *streams);

/* Brings `ours` up to date for what has arrived so far. */
void iperf3_streams_count_arrivals(struct iperf3_streams *streams);

/* Stops both, and completes `ours`. */
void iperf3_streams_stop(struct iperf3_streams *streams);

/* Accepts NULL. */
void iperf3_streams_free(struct iperf3_streams *streams);

/* Where a direction's streams start, among the test's sockets and results. */
static inline size_t iperf3_first_stream(const struct iperf3_test *test, enum direction direction)
{
    return test->parameters.bidirectional ? direction * (size_t)test->parameters.streams : 0;
}
