/* Routers that answer at more than one hop. A loop does that, but so do branches of unequal length
 * and a router that forwards a probe which it should have dropped. */
#pragma once

#include "probes/trace/estimate/search.h"

/* The first hop that answered from this address, or the route's length. */
size_t route_first_hop_of(const struct route_search *search, const struct in6_addr *address);

/* The first hop from `start` on whose router answered an earlier one too, or the route's length. */
size_t route_first_repeat(const struct route_search *search, size_t start);

/* The most hops that one router answers for, and the first of them. */
size_t route_most_repeats(const struct route_search *search, size_t *first);
