/* Reads and counts a plan's datagrams, on a thread of its own. One other thread owns it. */
#pragma once

#include "base/failure.h"
#include "probes/udp/plan.h"

struct udp_receiver;

/* Copies the plan. NULL after a failure. */
struct udp_receiver *udp_receiver_start(const struct udp_plan *plan, struct failure *failure);

/* `sent` is as for udp_tally_figures. */
struct udp_figures udp_receiver_figures(struct udp_receiver *receiver, const uint64_t *sent);

struct udp_stream_counts {
    uint64_t expected; /* up to the highest number that arrived */
    uint64_t received;
    double jitter_s;
};

struct udp_stream_counts udp_receiver_stream(struct udp_receiver *receiver, size_t stream);

/* When the latest datagram arrived, on the monotonic clock; 0 before the first. */
nanos udp_receiver_last_arrival(struct udp_receiver *receiver);

/* The payload that has been read since the last call, whether or not it belonged to the test. */
uint64_t udp_receiver_take_bytes(struct udp_receiver *receiver);

/* The next interval that has ended; after udp_receiver_stop, the last ones too. */
bool udp_receiver_take_interval(struct udp_receiver *receiver, struct udp_interval *interval);

/* Reads what still waits and ends the thread. Returns the tally, for the figures of single
 * streams, which lasts until udp_receiver_free. */
const struct udp_tally *udp_receiver_stop(struct udp_receiver *receiver);

/* Stops it if need be. Accepts NULL. */
void udp_receiver_free(struct udp_receiver *receiver);
