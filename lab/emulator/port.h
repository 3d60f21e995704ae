/* One end of the emulated path: a tun device in a host's network namespace. */
#pragma once

#include "emulator/packet.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

struct port {
    int tun;  /* non-blocking; one read or write is a virtio-net header and an IP packet */
    int sink; /* a UDP socket on the host, for warm-up datagrams */
    struct sockaddr_in sink_address;
};

/* In one piece, because polling with readv takes longer than with read. */
struct port_frame {
    struct virtio_net_hdr offload;
    unsigned char bytes[sizeof(struct ip6_hdr) + IP_MAXPACKET];
};

/* Moves the process into `namespace_path` and creates `device` there. `address` is the IPv4
 * address that the device will be given. Returns NULL, or what failed, with errno set. */
const char *port_open(struct port *port, const char *namespace_path, const char *device,
                      const char *address);

/* Whether the host may leave checksums and TCP and UDP segmentation to the device, which at first
 * it may not. False if the kernel refuses, as those before Linux 6.2 do. */
bool port_set_offload(const struct port *port, bool offload);

/* Returns the length of the next packet from the host, or 0 if there is none. */
size_t port_read(const struct port *port, struct port_frame *frame);

/* False if the host did not take the packet. */
bool port_write(const struct port *port, const struct packet_slice *slice);

/* Runs the host's receive path once, with a datagram that seems to come from `peer`. */
void port_warm_up(const struct port *port, const struct port *peer);
