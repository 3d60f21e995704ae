/* Datagrams that leave whole, and the times at which they left. */
#pragma once

#include "net/icmp_errors.h"

/* A datagram that the path is known not to carry then fails with EMSGSIZE. */
void transmit_forbid_fragments(int fd);

/* The largest IP packet that this host believes can reach a connected socket's peer; 0 if unknown.
 */
size_t transmit_path_mtu(int fd);

/* Asks the kernel to timestamp each datagram as it enters the device's queue, which is before any
 * shaper of this host. Their numbers start again from 0. A VLAN, bond or bridge is a device too, so
 * a number comes once for each layer, the topmost first. */
void transmit_ask_timestamps(int fd);

/* Takes one timestamp, on the wall clock, without blocking. A timestamp can come late or never, and
 * a send that failed may have used up a number. ICMP errors share the queue: the latest that is
 * passed over goes to `error`, unless that is NULL. */
bool transmit_next_timestamp(int fd, size_t *number, nanos *time, struct icmp_error *error);
