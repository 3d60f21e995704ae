/* The options of sonde-tcp. */
#pragma once

#include "base/nanos.h"
#include "base/option.h"
#include "net/tcp_tuning.h"

struct tcp_options {
    struct tcp_tuning tuning;
    nanos time, interval, omit, patience;
    int64_t bytes, streams, length;
    const char *affinity, *from_file, *scratch;
    bool zerocopy, copy, iperf3, iperf2, to_disk;
};

enum { TCP_OPTION_COUNT = 20 };

extern const struct sonde_option tcp_option_rows[TCP_OPTION_COUNT];

/* Whether the test stops by itself, once its rate is steady. */
static inline bool tcp_is_quick(const struct tcp_options *options)
{
    return !options->time && !options->bytes;
}

static inline bool tcp_has_small_writes(const struct tcp_options *options)
{
    return options->length > 0 && options->length < 4096;
}

/* The processor that --affinity gives that end, or -1. */
int tcp_affinity(const struct tcp_options *options, bool is_client);

bool is_congestion_name(const char *text);
