#include "server/config.h"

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
     .fallback = "15min", .help = "maximum test duration"},
    {"max-streams", .type = OPTION_COUNT, AT(max_streams), .min = 1, .max = 128, .fallback = "128",
     .help = "maximum streams in each direction"},
    {"max-rate", .type = OPTION_RATE, AT(max_rate), .min = 1, .max = 1e13, .fallback = "1G",
     .help = "maximum UDP rate; the default is for unauthenticated clients only"},
    {"max-bytes", .type = OPTION_SIZE, AT(max_bytes), .min = 1 << 20, .max = 0x1p52,
     .fallback = "100G",
     .help = "hourly quota of a client; the default is for unauthenticated ones only"},
    {"max-connections", .type = OPTION_COUNT, AT(max_connections), .min = 1, .max = 100000,
     .fallback = "16",
     .help = "maximum tests of one client at once; 512 unless it is unauthenticated"},
    {"max-tests", .type = OPTION_COUNT, AT(max_tests), .min = 1, .max = 100000, .fallback = "1024",
     .help = "maximum tests of all clients at once, running or waiting"},
    {"max-handshake", .type = OPTION_TIME, AT(max_handshake), .min = 0.1, .max = 600,
     .fallback = "10s", .help = "maximum time from a connection to its request"},
    {"max-queue", .type = OPTION_COUNT, AT(max_queue), .max = 100000, .fallback = "64",
     .help = "maximum tests in the queue"},
    {"scratch", .type = OPTION_TEXT, AT(scratch), .value = "DIR",
     .help = "let --to-disk tests write unnamed files in this folder"},
    {"max-scratch", .type = OPTION_SIZE, AT(max_scratch), .min = 2 << 20, .max = 0x1p50,
     .fallback = "4G", .help = "maximum disk space of one test there"},
    {"no-limits", .type = OPTION_SWITCH, AT(no_limits),
     .help = "lift the limits on length, streams, rate and bytes"},
};

const struct option_table server_config_table = OPTION_TABLE(rows, struct server_config);

bool config_is_given(const struct options *config, const char *name)
{
    return config->given[option_find(config->table, name) - config->table->rows] != NULL;
}
