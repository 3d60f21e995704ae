/* The interface towards a peer: its queue, and what it has dropped. */
#pragma once

#include "net/socket.h"

/* The index of the interface that origin->device names, or else that leads to `peer`, or with a
 * NULL `peer` that of the default route. 0 if there is none. */
int interface_towards(const union address *peer, const struct origin *origin);

/* Totals over all traffic, so take differences; NAN if unknown. A batch that was to be segmented
 * may count as one. */
struct interface_drops {
    double queue;   /* by the qdisc, including packets whose send failed with ENOBUFS */
    double receive; /* by the card or the kernel's backlog, and frames of unknown protocols */
};

struct interface_drops interface_drops(const union address *peer, const struct origin *origin);

/* Those since `before`; NAN too if a counter went back, as when the qdisc was replaced. */
struct interface_drops interface_drops_since(struct interface_drops before,
                                             const union address *peer,
                                             const struct origin *origin);

/* The kind of qdisc on the transmit queues under a root mq; "" if there is none, or they differ. */
void interface_queue_kind(int index, char *kind, size_t size);
