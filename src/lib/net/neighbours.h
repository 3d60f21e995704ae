/* Who is on one of this host's own networks. It goes by the interfaces' addresses and not by
 * routes, because a default route without a gateway, as over a tunnel, would take in everybody. */
#pragma once

#include "base/nanos.h"
#include "net/address.h"

/* Starts zeroed. */
struct neighbours {
    struct ifaddrs *interfaces;
    nanos read_at;
};

/* Reads the interfaces again if the last reading is a second old. */
bool neighbours_include(struct neighbours *neighbours, const union address *address);
void neighbours_free(struct neighbours *neighbours);
