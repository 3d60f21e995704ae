/* The links and plans of a UDP test between two Sonde ends. */
#pragma once

#include "probes/mtu/rules.h"
#include "probes/udp/udp.h"

struct udp_setup {
    struct udp_plan plans[DIRECTIONS]; /* of those that are measured */
    struct path_mtu mtus[DIRECTIONS];
    int pulse_fd;
};

/* Both ends call it. The client's also records the idle RTT. */
bool udp_set_up(struct session *session, const struct udp_options *options, struct udp_setup *setup,
                json_t *record);
