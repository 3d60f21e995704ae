/* Sends a plan's datagrams on time, from a thread of its own. It does not watch the peer: its owner
 * holds it while the peer has been silent for UDP_PEER_PATIENCE. */
#pragma once

#include "base/failure.h"
#include "probes/udp/plan.h"

#define UDP_PEER_PATIENCE (1800 * MILLISECOND)

struct udp_sent {
    uint64_t counts[UDP_STREAMS_MAX]; /* numbers used: taken by this host, or withheld */
    uint64_t withheld;                /* fell due while it was held or had no route */
    nanos held;                       /* how long that went on */
    nanos duration;                   /* that they took, the gap after the last one included */
    uint64_t burst;                   /* the most that left together */
    uint64_t refused;                 /* at most this many met a full qdisc, and were sent again */
    bool blocked;                     /* this host's own queue was full at times */
    int error;                        /* the errno that ended it early, or 0 */
};

struct udp_sender;

/* Copies the plan. NULL after a failure. */
struct udp_sender *udp_sender_start(const struct udp_plan *plan, struct failure *failure);

/* Readable once it has finished. */
int udp_sender_fd(const struct udp_sender *sender);

/* The payload that has left since the last call. */
uint64_t udp_sender_take_bytes(struct udp_sender *sender);

/* While it is held it sends nothing. Its time and its numbers run on, so the receiver counts the
 * whole outage as loss. */
void udp_sender_hold(struct udp_sender *sender, bool held);

/* Stops it at once if it still runs, and frees it. */
void udp_sender_stop(struct udp_sender *sender, struct udp_sent *sent);
