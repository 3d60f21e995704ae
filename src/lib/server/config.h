/* sonded's options. */
#pragma once

#include "base/nanos.h"
#include "base/option.h"
#include "net/address.h"
#include "probes/engine.h"

struct server_config {
    const char *bind, *scratch;
    struct option_list key_files, allowed;
    int64_t port, iperf3_port, concurrent, max_streams, max_queue, max_scratch;
    int64_t max_bytes, max_connections, max_tests;
    nanos max_time, max_handshake;
    double max_rate;
    bool ipv4, ipv6, iperf3, no_limits;
};

extern const struct option_table server_config_table;

/* Whether the option was set, and not left at its default. */
bool config_is_given(const struct options *config, const char *name);
