/* Tells a router that rations its ICMP errors from a path that loses packets. */
#pragma once

#include "probes/trace/estimate/search.h"

/* Whether the hop missed answers, and those that it gave are as few or as evenly spaced as a token
 * bucket's. */
bool ration_fits_answers(const struct route_search *search, size_t hop);

struct hop_count {
    double sent, lost;
};

/* Whether a later hop shows that the packets which this one seems to lose do get through. */
bool loss_is_refuted(struct hop_count hop, struct hop_count later);
