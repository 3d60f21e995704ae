#include "net/address.h"

#include "base/macros.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAPPED_PREFIX_BYTES = 12 };

socklen_t address_length(const union address *address)
{
    return address_is_ipv4(address) ? sizeof address->v4 : sizeof address->v6;
}

bool address_is_ipv4(const union address *address)
{
    return address->any.sa_family == AF_INET;
}

bool address_lacks_zone(const union address *address)
{
    return address->any.sa_family == AF_INET6 && !address->v6.sin6_scope_id &&
           (IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr) ||
            IN6_IS_ADDR_MC_LINKLOCAL(&address->v6.sin6_addr));
}

int address_port(const union address *address)
{
    return ntohs(address_is_ipv4(address) ? address->v4.sin_port : address->v6.sin6_port);
}

void address_set_port(union address *address, int port)
{
    *(address_is_ipv4(address) ? &address->v4.sin_port : &address->v6.sin6_port) =
        htons((uint16_t)port);
}

struct in6_addr address_as_ipv6(const union address *address)
{
    if (!address_is_ipv4(address))
        return address->v6.sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(mapped.s6_addr + MAPPED_PREFIX_BYTES, &address->v4.sin_addr, 4);
    return mapped;
}

bool address_same_host(const union address *a, const union address *b)
{
    struct in6_addr left = address_as_ipv6(a);
    struct in6_addr right = address_as_ipv6(b);
    return memcmp(left.s6_addr, right.s6_addr, sizeof left.s6_addr) == 0;
}

union address address_subscriber(const union address *address)
{
    union address subscriber = *address;
    if (!address_is_ipv4(address))
        memset(subscriber.v6.sin6_addr.s6_addr + 8, 0, 8);
    return subscriber;
}

struct address_text address_text(const union address *address)
{
    struct address_text result = {""};
    getnameinfo(&address->any, address_length(address), result.text, sizeof result.text, NULL, 0,
                NI_NUMERICHOST);
    return result;
}

union address address_from_socket(const struct sockaddr *raw, socklen_t length)
{
    union address address = {.v6 = {0}};
    memcpy(&address, raw, MIN(length, sizeof address));
    if (address.any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
        return address;
    union address plain = {.v4 = {.sin_family = AF_INET, .sin_port = address.v6.sin6_port}};
    memcpy(&plain.v4.sin_addr, address.v6.sin6_addr.s6_addr + MAPPED_PREFIX_BYTES, 4);
    return plain;
}

bool address_parse(const char *text, union address *address)
{
    /* getaddrinfo also takes "10.1" and "010.0.0.1", for addresses that nobody means by them. */
    struct in_addr strict;
    if (!strchr(text, ':') && inet_pton(AF_INET, text, &strict) != 1)
        return false;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(text, NULL, &hints, &found) != 0)
        return false;
    *address = address_from_socket(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_is_valid(const char *text)
{
    union address address;
    return address_parse(text, &address);
}

int address_udp_overhead(const union address *address)
{
    return (address_is_ipv4(address) ? 20 : 40) + 8;
}

static bool parse_decimal(const char *text, long min, long max, int *value)
{
    size_t digits = strspn(text, "0123456789");
    long parsed = strtol(text, NULL, 10);
    if (digits == 0 || text[digits] || parsed < min || parsed > max)
        return false;
    *value = (int)parsed;
    return true;
}

bool split_host_port(const char *text, char *host, size_t host_size, int *port)
{
    const char *end = text + strlen(text);
    const char *rest = end;
    const char *colon = strchr(text, ':');
    if (*text == '[') {
        end = strchr(++text, ']');
        if (!end)
            return false;
        rest = end + 1;
    } else if (colon && !strchr(colon + 1, ':')) {
        end = rest = colon;
    }
    size_t length = (size_t)(end - text);
    if (length == 0 || length >= host_size)
        return false;
    memcpy(host, text, length);
    host[length] = '\0';
    return !*rest || (*rest == ':' && parse_decimal(rest + 1, 1, 65535, port));
}

bool subnet_parse(const char *text, struct subnet *subnet)
{
    char host[sizeof(struct address_text)];
    size_t length = strcspn(text, "/");
    union address address;
    if (length >= sizeof host)
        return false;
    snprintf(host, sizeof host, "%.*s", (int)length, text);
    if (!address_parse(host, &address))
        return false;
    int width = strchr(host, ':') ? 128 : 32;
    int bits = width;
    if (text[length] && !parse_decimal(text + length + 1, 0, width, &bits))
        return false;
    *subnet = (struct subnet){address_as_ipv6(&address), 128 - width + bits};
    return true;
}

bool subnet_contains(const struct subnet *subnet, const union address *address)
{
    /* Otherwise ::/0 would take in IPv4 too. */
    if (address_is_ipv4(address) && subnet->bits < 8 * MAPPED_PREFIX_BYTES)
        return false;
    struct in6_addr host = address_as_ipv6(address);
    for (int bit = 0; bit < subnet->bits; bit++)
        if ((host.s6_addr[bit / 8] ^ subnet->prefix.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}
