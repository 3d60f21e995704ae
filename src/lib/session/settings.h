/* The options that every probe has. */
#pragma once

#include "base/nanos.h"
#include "base/option.h"
#include "record/record.h"

enum { DEFAULT_PORT = 5210, IPERF3_PORT = 5201 };

struct settings {
    const char *target, *bind, *bind_device, *key_file;
    struct option_list labels;
    int64_t port, tos, dscp, count;
    nanos timeout, max_wait, silence, every;
    bool ipv4, ipv6, reverse, bidir;
};

extern const struct option_table settings_table;

/* Refuses combinations that contradict each other. */
bool settings_validate(const struct settings *settings, struct failure *failure);

/* Whether the test measures this direction. */
bool settings_measure(const struct settings *settings, enum direction direction);

int settings_tos(const struct settings *settings);
