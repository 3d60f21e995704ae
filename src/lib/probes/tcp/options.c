#include "probes/tcp/options.h"

#include "net/bulk.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

#define AT(member) offsetof(struct tcp_options, member)
#define YEAR_S (365 * 86400.0)

/* "N" or "N,M". */
static bool parse_affinity(const char *text, int cpus[2])
{
    cpus[0] = cpus[1] = -1;
    for (size_t i = 0; i < 2 && isdigit((unsigned char)*text); i++) {
        char *end;
        long cpu = strtol(text, &end, 10);
        if (cpu >= CPU_SETSIZE || (*end && *end != ','))
            return false;
        cpus[i] = (int)cpu;
        if (!*end)
            return true;
        text = end + 1;
    }
    return false;
}

static bool is_affinity(const char *text)
{
    return parse_affinity(text, (int[2]){0});
}

int tcp_affinity(const struct tcp_options *options, bool is_client)
{
    int cpus[2];
    return options->affinity && parse_affinity(options->affinity, cpus) ? cpus[!is_client] : -1;
}

bool is_congestion_name(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return length > 0 && length < CONGESTION_NAME_BYTES && !text[length];
}

/* clang-format off */
const struct sonde_option tcp_option_rows[] = {
    {.name = "time", .letter = "t", .type = OPTION_TIME, .offset = AT(time),
     .min = 0.01, .max = YEAR_S, .example = "10", .traits = OPTION_MEASUREMENT,
     .help = "send for this long, instead of until the rate is steady"},
    {.name = "bytes", .letter = "n", .type = OPTION_SIZE, .offset = AT(bytes),
     .min = 1, .max = 0x1p52, .example = "100M", .traits = OPTION_MEASUREMENT,
     .help = "deliver this much, over all streams together"},
    {.name = "omit", .letter = "O", .type = OPTION_TIME, .offset = AT(omit),
     .max = 600, .example = "2", .traits = OPTION_MEASUREMENT,
     .help = "with -t or -n: a fixed warm-up, left out of the throughput"},
    {.name = "patience", .type = OPTION_TIME, .offset = AT(patience),
     .min = 0.1, .max = 3600, .example = "3", .traits = OPTION_MEASUREMENT,
     .help = "without -t or -n: wait this long for a steady rate (default: 5 s and 40 RTTs)"},
    {.name = "interval", .letter = "i", .type = OPTION_TIME, .offset = AT(interval),
     .max = 3600, .fallback = "1", .traits = OPTION_SHARED,
     .help = "time between progress rows; 0 for none"},
    {.name = "streams", .alias = "parallel", .letter = "P", .type = OPTION_COUNT,
     .offset = AT(streams), .min = 1, .max = BULK_STREAMS_MAX, .fallback = "1",
     .traits = OPTION_MEASUREMENT, .help = "parallel connections in each direction"},
    {.name = "window", .letter = "w", .type = OPTION_SIZE, .offset = AT(tuning.window),
     .min = 1024, .max = 0x1p30 - 1, .example = "8M", .traits = OPTION_MEASUREMENT,
     .help = "socket buffer of each stream at both ends; turns autotuning off"},
    {.name = "congestion", .letter = "C", .value = "NAME", .type = OPTION_TEXT,
     .offset = AT(tuning.congestion), .accepts = is_congestion_name, .example = "cubic",
     .traits = OPTION_MEASUREMENT, .help = "the sender's congestion control"},
    {.name = "mss", .alias = "set-mss", .letter = "M", .type = OPTION_SIZE,
     .offset = AT(tuning.mss), .min = 88, .max = 32767, .example = "1400",
     .traits = OPTION_MEASUREMENT, .help = "largest segment"},
    {.name = "rate", .alias = "bitrate", .letter = "b", .type = OPTION_RATE,
     .offset = AT(tuning.rate_bps), .max = 1e13, .example = "100M", .traits = OPTION_MEASUREMENT,
     .help = "offered rate of each stream; 0 for no limit"},
    {.name = "length", .letter = "l", .type = OPTION_SIZE, .offset = AT(length),
     .min = 1, .max = 0x1p30, .example = "128K", .traits = OPTION_MEASUREMENT,
     .help = "maximum bytes to write or read in one call"},
    {.name = "no-delay", .letter = "N", .type = OPTION_SWITCH, .offset = AT(tuning.no_delay),
     .traits = OPTION_MEASUREMENT, .help = "turn Nagle's algorithm off"},
    {.name = "affinity", .letter = "A", .value = "N[,M]", .type = OPTION_TEXT,
     .offset = AT(affinity), .accepts = is_affinity, .example = "0,1",
     .traits = OPTION_MEASUREMENT, .help = "move the data on processor N here, and M at the far end"},
    {.name = "copy", .type = OPTION_SWITCH, .offset = AT(copy), .traits = OPTION_MEASUREMENT,
     .help = "copy the data with send and recv, as most programs do"},
    {.name = "zerocopy", .letter = "Z", .type = OPTION_SWITCH, .offset = AT(zerocopy),
     .help = "send without copying, which is the default"},
    {.name = "from-file", .letter = "F", .value = "FILE", .type = OPTION_TEXT,
     .offset = AT(from_file), .traits = OPTION_RECORDED,
     .help = "send this file, read past the page cache"},
    {.name = "to-disk", .type = OPTION_SWITCH, .offset = AT(to_disk), .traits = OPTION_MEASUREMENT,
     .help = "the receiver commits the data to a scratch file"},
    {.name = "scratch", .value = "DIR", .type = OPTION_TEXT, .offset = AT(scratch),
     .help = "with --to-disk --reverse: the folder for that file"},
    {.name = "iperf3", .type = OPTION_SWITCH, .offset = AT(iperf3), .traits = OPTION_RECORDED,
     .help = "the far end is an iperf3 server, on port 5201 by default"},
    {.name = "iperf2", .type = OPTION_SWITCH, .offset = AT(iperf2), .traits = OPTION_RECORDED,
     .help = "the far end is an iperf 2 server, on port 5001 by default"},
};
/* clang-format on */
