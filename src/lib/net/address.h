/* IPv4 and IPv6 socket addresses. No socket is dual-stack, so none is IPv4 mapped into IPv6. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[64];
};

socklen_t address_length(const union address *address);
bool address_is_ipv4(const union address *address);

/* Whether it is link-local and names no interface, which sockets refuse with EINVAL. */
bool address_lacks_zone(const union address *address);
#define ZONE_ADVICE                                                                                \
    "a link-local address needs a zone, which names the interface, as in fe80::1%%eth0"
int address_port(const union address *address);
void address_set_port(union address *address, int port);
bool address_same_host(const union address *a, const union address *b);

/* The host part in one form for both families: IPv4 is mapped. */
struct in6_addr address_as_ipv6(const union address *address);

/* What one subscriber is usually given: an IPv4 address, or the /64 of an IPv6 one. */
union address address_subscriber(const union address *address);

/* Numeric, without the port. */
struct address_text address_text(const union address *address);

/* Turns a mapped IPv6 address into IPv4. */
union address address_from_socket(const struct sockaddr *raw, socklen_t length);

/* Numeric only, so it never blocks. */
bool address_parse(const char *text, union address *address);
bool address_is_valid(const char *text);

/* What IP and UDP add to a payload: 28 or 48 bytes. */
int address_udp_overhead(const union address *address);

/* Splits "name", "name:port", "v6" or "[v6]:port". `*port` stays if none is given. */
bool split_host_port(const char *text, char *host, size_t host_size, int *port);

struct subnet {
    struct in6_addr prefix; /* IPv4 is mapped */
    int bits;
};

/* "192.0.2.0/24", "2001:db8::/32", or one address. */
bool subnet_parse(const char *text, struct subnet *subnet);
bool subnet_contains(const struct subnet *subnet, const union address *address);
