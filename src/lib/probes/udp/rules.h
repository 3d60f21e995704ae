/* Whether a host or an outage shaped a UDP test's figures. */
#pragma once

#include "record/record.h"

/* What the record does not hold. Sizes are 0 if unknown. */
struct udp_facts {
    size_t packet_bytes, mtu_bytes; /* of IP packets */
    size_t asked_buffer_bytes;
    bool sender_blocked; /* the sending host's own queue was full at times */
    double held_s; /* the sender paused this long, because its peer was silent or had no route */
};

/* Reads the direction's figures from the record, and adds its findings and "lower_bound". */
void diagnose_udp(json_t *record, enum direction direction, const struct udp_facts *facts);
