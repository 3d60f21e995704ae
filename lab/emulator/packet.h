/* A packet as a tun device gives it. With segmentation offload it stands for several segments,
 * which share its headers and divide its payload. */
#pragma once

#include <linux/virtio_net.h>
#include <stdbool.h>
#include <stddef.h>

/* Linux 6.2 has it, but Debian 12's headers do not. */
#ifndef VIRTIO_NET_HDR_GSO_UDP_L4
#define VIRTIO_NET_HDR_GSO_UDP_L4 5
#endif

enum { PACKET_MAX_HEADERS = 256 };

struct packet {
    size_t users; /* left to the owner */
    struct virtio_net_hdr offload;
    size_t segments;      /* at least one */
    size_t header_length; /* IP and transport, if there are several segments */
    size_t length;
    unsigned char bytes[];
};

/* Neighbouring segments as one packet: new headers, and then a part of the old packet. */
struct packet_slice {
    struct virtio_net_hdr offload;
    unsigned char headers[PACKET_MAX_HEADERS];
    size_t header_length;
    const unsigned char *rest;
    size_t rest_length;
};

/* Returns a copy for the caller to free, or NULL without memory. */
struct packet *packet_copy(const struct virtio_net_hdr *offload, const unsigned char *bytes,
                           size_t length);

/* As an IP packet of its own. */
size_t packet_segment_length(const struct packet *packet, size_t index);

/* Takes `count` segments from `first` on. The slice points into the packet. */
void packet_slice(const struct packet *packet, size_t first, size_t count,
                  struct packet_slice *slice);
