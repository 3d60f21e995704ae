#include "server/config.h"

#include "base/units.h"

#include <inttypes.h>

#define AT(member) .offset = offsetof(struct server_config, member)

static bool is_subnet(const char *text)
{
    struct subnet subnet;
    return subnet_parse(text, &subnet);
}

static const struct sonde_option rows[] = {
    {"port", .letter = "p", .type = OPTION_COUNT, AT(port), .max = 65535, .fallback = "5210",
     .help = "listen on this TCP and UDP port; 0 takes a free one"},
    {"bind", .letter = "B", .type = OPTION_TEXT, AT(bind), .value = "ADDRESS",
     .accepts = address_is_valid, .example = "192.0.2.1", .help = "listen on this address only"},
    {"ipv4", "version4", .letter = "4", .type = OPTION_SWITCH, AT(ipv4), .help = "use IPv4 only"},
    {"ipv6", "version6", .letter = "6", .type = OPTION_SWITCH, AT(ipv6), .help = "use IPv6 only"},
    {"iperf3", .type = OPTION_SWITCH, AT(iperf3), .help = "also serve stock iperf3 clients"},
    {"iperf3-port", .type = OPTION_COUNT, AT(iperf3_port), .max = 65535, .fallback = "5201",
     .help = "serve them on this port; 0 takes a free one"},
    {"key-file", .type = OPTION_LIST, AT(key_files), .value = "FILE",
     .help = "serve only clients that have a key in this file; may be repeated"},
    {"allow", .type = OPTION_LIST, AT(allowed), .value = "CIDR", .accepts = is_subnet,
     .example = "192.0.2.0/24", .help = "serve only clients in this network; may be repeated"},
    {"concurrent", .type = OPTION_COUNT, AT(concurrent), .min = 1, .max = 1024, .fallback = "1",
     .help = "let this many queued tests run at once"},
    {"max-time", .type = OPTION_TIME, AT(max_time), .min = 1, .max = 366 * 86400,
     .fallback = "15min", .help = "the longest test"},
    {"max-streams", .type = OPTION_COUNT, AT(max_streams), .min = 1, .max = 128, .fallback = "128",
     .help = "the most streams in each direction"},
    {"max-rate", .type = OPTION_RATE, AT(max_rate), .min = 1, .max = 1e13, .fallback = "10G",
     .help = "the highest sustained UDP rate"},
    {"max-queue", .type = OPTION_COUNT, AT(max_queue), .max = 100000, .fallback = "64",
     .help = "the most tests that may wait"},
    {"scratch", .type = OPTION_TEXT, AT(scratch), .value = "DIR",
     .help = "let --to-disk tests write unnamed files in this folder"},
    {"max-scratch", .type = OPTION_SIZE, AT(max_scratch), .min = 2 << 20, .max = 0x1p50,
     .fallback = "4G", .help = "the most room that one test may take there"},
    {"no-limits", .type = OPTION_SWITCH, AT(no_limits),
     .help = "lift the limits on length, streams and rate"},
};

const struct option_table server_config_table = OPTION_TABLE(rows, struct server_config);

bool config_allows(const struct server_config *config, const union address *client)
{
    for (size_t i = 0; i < config->allowed.count; i++) {
        struct subnet subnet;
        if (subnet_parse(config->allowed.items[i], &subnet) && subnet_contains(&subnet, client))
            return true;
    }
    return config->allowed.count == 0;
}

bool config_admits(const struct server_config *config, const struct demand *demand,
                   struct failure *failure)
{
    if (config->no_limits)
        return true;
    if (demand->duration > config->max_time)
        return failure_set(failure, CAUSE_LIMIT, "%s is longer than the server's --max-time of %s",
                           time_phrase(nanos_to_seconds(demand->duration)).text,
                           time_phrase(nanos_to_seconds(config->max_time)).text);
    if (demand->streams > config->max_streams)
        return failure_set(failure, CAUSE_LIMIT,
                           "%" PRId64
                           " streams are more than the server's --max-streams of %" PRId64,
                           demand->streams, config->max_streams);
    struct phrase rate = rate_phrase(demand->udp_bps);
    if (demand->udp_bps > config->max_rate)
        return failure_set(failure, CAUSE_LIMIT, "UDP at %s is above the server's --max-rate of %s",
                           isinf(demand->udp_bps) ? "full speed" : rate.text,
                           rate_phrase(config->max_rate).text);
    return true;
}
