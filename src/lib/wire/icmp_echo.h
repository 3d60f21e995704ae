/* ICMP and ICMPv6 echoes for a ping socket, which fills in the identifier and the checksum. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ICMP_ECHO_BYTES = 24 };

/* The header's sequence number has 16 bits, so the whole one travels as data. */
struct icmp_echo {
    uint64_t token, sequence;
};

void icmp_echo_encode(uint8_t bytes[ICMP_ECHO_BYTES], bool is_ipv4, const struct icmp_echo *echo);

/* False if it is not an echo reply. */
bool icmp_echo_decode(const uint8_t *bytes, size_t length, bool is_ipv4, struct icmp_echo *echo);
