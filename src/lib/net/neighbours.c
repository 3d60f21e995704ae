#include "net/neighbours.h"

#include "net/clock.h"

#include <ifaddrs.h>
#include <net/if.h>

static bool is_within(const union address *address, const struct sockaddr *network,
                      const struct sockaddr *netmask)
{
    if (!network || !netmask || network->sa_family != address->any.sa_family)
        return false;
    bool is_ipv4 = address_is_ipv4(address);
    size_t first =
        is_ipv4 ? offsetof(struct sockaddr_in, sin_addr) : offsetof(struct sockaddr_in6, sin6_addr);
    size_t end = first + (is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr));
    const uint8_t *host = (const void *)address, *prefix = (const void *)network,
                  *mask = (const void *)netmask;
    for (size_t i = first; i < end; i++)
        if ((host[i] ^ prefix[i]) & mask[i])
            return false;
    return mask[first] != 0;
}

bool neighbours_include(struct neighbours *neighbours, const union address *address)
{
    nanos now = clock_monotonic();
    struct ifaddrs *fresh = NULL;
    if ((!neighbours->interfaces || now - neighbours->read_at >= SECOND) &&
        getifaddrs(&fresh) == 0) {
        neighbours_free(neighbours);
        *neighbours = (struct neighbours){fresh, now};
    }
    for (const struct ifaddrs *each = neighbours->interfaces; each; each = each->ifa_next) {
        const struct sockaddr *far_end =
            each->ifa_flags & IFF_POINTOPOINT ? each->ifa_dstaddr : NULL;
        if (each->ifa_flags & IFF_UP && (is_within(address, each->ifa_addr, each->ifa_netmask) ||
                                         is_within(address, far_end, each->ifa_netmask)))
            return true;
    }
    return false;
}

void neighbours_free(struct neighbours *neighbours)
{
    if (neighbours->interfaces)
        freeifaddrs(neighbours->interfaces);
    neighbours->interfaces = NULL;
}
