/* sonded's options. */
#pragma once

#include "base/nanos.h"
#include "base/option.h"
#include "net/address.h"
#include "probe/engine.h"

struct server_config {
    const char *bind, *scratch;
    struct option_list key_files, allowed;
    int64_t port, iperf3_port, concurrent, max_streams, max_queue, max_scratch;
    nanos max_time;
    double max_rate;
    bool ipv4, ipv6, iperf3, no_limits;
};

extern const struct option_table server_config_table;

bool config_allows(const struct server_config *config, const union address *client);

/* Fails with the name of the limit that the test would break. */
bool config_admits(const struct server_config *config, const struct demand *demand,
                   struct failure *failure);
