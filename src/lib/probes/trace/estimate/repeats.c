#include "probes/trace/estimate/repeats.h"

static bool answered_from(const struct route_hop *hop, const struct in6_addr *address)
{
    return hop->received > 0 && IN6_ARE_ADDR_EQUAL(&hop->branches[0].address, address);
}

size_t route_first_hop_of(const struct route_search *search, const struct in6_addr *address)
{
    size_t hop = 0;
    while (hop < search->length && !answered_from(&search->hops[hop], address))
        hop++;
    return hop;
}

size_t route_first_repeat(const struct route_search *search, size_t start)
{
    for (size_t i = start; i < search->length; i++)
        if (search->hops[i].forwards &&
            route_first_hop_of(search, &search->hops[i].branches[0].address) < i)
            return i;
    return search->length;
}

size_t route_most_repeats(const struct route_search *search, size_t *first)
{
    size_t most = 1;
    for (size_t i = 0; i < search->length; i++) {
        size_t count = 0;
        for (size_t later = i; later < search->length; later++)
            count += answered_from(&search->hops[later], &search->hops[i].branches[0].address);
        if (count > most) {
            most = count;
            *first = i;
        }
    }
    return most;
}
