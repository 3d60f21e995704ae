/* One end of the emulated path: a tun device in a host's network namespace. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct port {
    int tun;  /* non-blocking; one read or write is one IP packet */
    int sink; /* a UDP socket on the host, for warm-up datagrams */
    struct sockaddr_in sink_address;
};

/* Moves the process into `namespace_path` and creates `device` there. `address` is the IPv4
 * address that the device will be given. Returns NULL, or what failed, with errno set. */
const char *port_open(struct port *port, const char *namespace_path, const char *device,
                      const char *address);

/* Runs the host's receive path once, with a datagram that seems to come from `peer`. */
void port_warm_up(const struct port *port, const struct port *peer);
