/* What sets a path's MTU, and whether the sender is told. */
#pragma once

#include "record/record.h"

/* One direction. Sizes are those of IP packets, and 0 if unknown. */
struct path_mtu {
    size_t bytes;    /* the largest that passes */
    size_t at_least; /* what passed, even if the search did not finish */
    size_t sender_interface, receiver_interface;
    size_t believed; /* what the sender has been told, by ICMP or by its route */
    char router[64]; /* the address that told it, or "" */
    bool round_trip; /* the answers were as large as the probes */
};

/* Larger packets vanish although both hosts think that they fit. */
bool mtu_is_black_hole(const struct path_mtu *mtu);

/* Adds the direction's figures and findings to the record. */
void diagnose_mtu(json_t *record, enum direction direction, const struct path_mtu *mtu);

/* Only the finding "mtu-black-hole", for a probe that met one on its way. */
void diagnose_black_hole(json_t *record, enum direction direction, const struct path_mtu *mtu);
