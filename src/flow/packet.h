/* From a captured frame to the little that flow accounting needs. Pure; any bytes are safe. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum tcp_flag { FLAG_FIN = 1, FLAG_SYN = 2, FLAG_RST = 4, FLAG_ACK = 16 };

struct endpoint {
    uint8_t address[16]; /* IPv4 is mapped into IPv6 */
    uint16_t port;
};

/* Has no padding, so it can be compared and hashed as bytes. */
struct flow_key {
    struct endpoint ends[2];
    uint32_t place; /* the VLANs or the exporter: the same addresses elsewhere are another flow */
    uint32_t protocol;
};

struct packet {
    struct flow_key key; /* ends[0] sent it */
    nanos time;
    uint32_t payload_bytes; /* on the wire, however few were captured */
    uint32_t header_bytes;  /* of IP and TCP */
    uint32_t sequence, acknowledged;
    uint32_t fingerprint; /* the same for two captures of one packet */
    uint32_t tap;         /* differs between the points at which a router saw one packet */
    uint8_t flags;
    bool has_zero_window;
};

enum packet_verdict {
    PACKET_TCP_OR_UDP,
    PACKET_OTHER,      /* another protocol, or a later fragment */
    PACKET_UNREADABLE, /* its headers are malformed, or were not captured whole */
};

/* `link_type` is one of libpcap's DLT values. */
bool link_type_is_known(int link_type);

/* Sets all but the time. */
enum packet_verdict packet_decode(int link_type, const uint8_t *bytes, size_t captured,
                                  size_t wire_length, struct packet *packet);

void endpoint_set_ipv4(struct endpoint *endpoint, const void *address);
