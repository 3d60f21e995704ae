#include "iperf3_hints.h"

#include <stddef.h>
#include <string.h>

static const char bulk_only[] = "it belongs to sonde-tcp";
static const char streams_only[] = "it belongs to sonde-tcp and sonde-udp";

static const struct {
    const char *letter, *name, *hint;
} hints[] = {
    {"-s", "--server", "the server is the program sonded"},
    {"-D", "--daemon", "run sonded under a service manager"},
    {"-I", "--pidfile", "run sonded under a service manager"},
    {"-1", "--one-off", "--ssh starts a server for one run"},
    {"-u", "--udp", "use sonde-udp"},
    {"-f", "--units", "units scale by themselves, and -J gives plain bit/s"},
    {"-V", "--verbose", "-J gives every detail"},
    {"-d", "--debug", "-J gives every detail"},
    {"-T", "--title", "use --label title=TEXT"},
    {"-k", "--blockcount", "give the amount in bytes, with -n of sonde-tcp or sonde-udp"},
    {"-F", "--file", "sonde-tcp has --from-file and --to-disk"},
    {"-L", "--flowlabel", "the kernel picks the flow label; --tos and --dscp mark packets"},
    {"-X", "--xbind", "Sonde does not measure SCTP"},
    {"-m", "--mptcp", "Sonde does not measure Multipath TCP"},
    {"", "--logfile", "use --output"},
    {"", "--json-stream", "use --format jsonl"},
    {"", "--connect-timeout", "use --silence"},
    {"", "--rcv-timeout", "use --silence"},
    {"", "--extra-data", "use --label KEY=VALUE"},
    {"", "--get-server-output", "the result always has both ends' figures"},
    {"-t", "--time", streams_only},
    {"-n", "--bytes", streams_only},
    {"-i", "--interval", streams_only},
    {"-O", "--omit", bulk_only},
    {"-P", "--parallel", streams_only},
    {"-w", "--window", streams_only},
    {"-C", "--congestion", bulk_only},
    {"-M", "--set-mss", "use sonde-tcp --mss"},
    {"-A", "--affinity", bulk_only},
    {"-b", "--bitrate", "use --rate of sonde-tcp or sonde-udp"},
    {"-N", "--no-delay", bulk_only},
    {"-Z", "--zerocopy", "sonde-tcp always sends that way"},
};

/* Where a probe's users know a letter from abing, ping or traceroute instead. */
static const struct {
    const char *probe, *letter, *hint;
} own_hints[] = {
    {"abw", "-d", "HOST stands alone, and --bidir measures both directions"},
    {"abw", "-b", "--pairs sets the number of pairs"},
    {"abw", "-n", "use --count, with --every"},
    {"rtt", "-i", "--gap sets the time between requests"},
    {"rtt", "-w", "use --timeout"},
    {"trace", "-n", "use --numeric"},
    {"trace", "-m", "use --max-hops"},
};

const char *iperf3_hint(const char *probe, const char *option)
{
    for (size_t i = 0; i < sizeof own_hints / sizeof *own_hints; i++)
        if (strcmp(probe, own_hints[i].probe) == 0 && strcmp(option, own_hints[i].letter) == 0)
            return own_hints[i].hint;
    for (size_t i = 0; i < sizeof hints / sizeof *hints; i++)
        if (strcmp(option, hints[i].letter) == 0 || strcmp(option, hints[i].name) == 0)
            return hints[i].hint;
    return NULL;
}
