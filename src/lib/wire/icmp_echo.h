/* ICMP and ICMPv6 echoes, for a ping socket or a raw one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ICMP_ECHO_BYTES = 24, ICMP_REPLY_BYTES = 60 + ICMP_ECHO_BYTES };

/* The header's sequence number has 16 bits, so the whole one travels as data. */
struct icmp_echo {
    uint64_t token, sequence;
};

void icmp_echo_encode(uint8_t bytes[ICMP_ECHO_BYTES], bool is_ipv4, const struct icmp_echo *echo);

/* Fills in what a raw socket does not; a ping socket writes its own over them. `length` is that of
 * the whole message. */
void icmp_echo_seal(uint8_t *bytes, size_t length, uint16_t identifier);

/* The length of the IPv4 header that a raw socket puts before a reply; otherwise 0. */
size_t icmp_echo_offset(const uint8_t *bytes, size_t length);

/* False if it is not an echo reply. With that header it takes up to ICMP_REPLY_BYTES. */
bool icmp_echo_decode(const uint8_t *bytes, size_t length, bool is_ipv4, struct icmp_echo *echo);
