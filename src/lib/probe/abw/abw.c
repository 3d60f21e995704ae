#include "probe/abw/abw.h"

#include "estimate/abw/train_plan.h"
#include "probe/abw/station.h"

enum { IPV6_UDP_OVERHEAD = 48, FEWEST_PACKETS = 64 };

static const struct sonde_option rows[] = {
    {.name = "pairs",
     .type = OPTION_COUNT,
     .offset = offsetof(struct abw_options, pairs),
     .min = PLAN_FEWEST_PAIRS,
     .max = PLAN_MOST_PAIRS,
     .example = "20",
     .traits = OPTION_MEASUREMENT,
     .help = "send only this many pairs of packets: quick, light and rough"},
    {.name = "budget",
     .type = OPTION_SIZE,
     .offset = offsetof(struct abw_options, budget),
     .min = 100 << 10,
     .max = 128 << 20,
     .example = "4M",
     .traits = OPTION_MEASUREMENT,
     .help = "send at most this much in each direction (default: 960 packets)"},
    {.name = "length",
     .letter = "l",
     .type = OPTION_SIZE,
     .offset = offsetof(struct abw_options, length),
     .min = PLAN_SMALLEST_PACKET,
     .max = ABW_LARGEST_PACKET - IPV6_UDP_OVERHEAD,
     .example = "8972",
     .traits = OPTION_MEASUREMENT,
     .help = "UDP payload of each packet (default: what suits the path's MTU and speed)"},
    {.name = "time",
     .letter = "t",
     .type = OPTION_TIME,
     .offset = offsetof(struct abw_options, time),
     .min = 0.1,
     .max = 3600,
     .example = "1.5",
     .traits = OPTION_MEASUREMENT,
     .help = "start no further paced trains after this long (default: 3.5 to 5 s and 10 RTTs)"},
    {.name = "trains",
     .type = OPTION_SWITCH,
     .offset = offsetof(struct abw_options, trains),
     .help = "list each train's rates and gaps in the record"},
};

size_t abw_packet_size(const struct abw_options *options, size_t overhead)
{
    if (options->length)
        return (size_t)options->length + overhead;
    /* Within a budget, many packets tell more than large ones. */
    size_t affordable = options->budget ? (size_t)options->budget / PLAN_DEFAULT_PACKETS : SIZE_MAX;
    return MIN(MAX(affordable, PLAN_ETHERNET_PACKET), ABW_JUMBO_PACKET);
}

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    (void)settings;
    const struct abw_options *options = values;
    if (options->pairs && options->budget)
        return failure_set(failure, CAUSE_USAGE,
                           "--pairs and --budget both set how much to send: give one of them");
    size_t least = FEWEST_PACKETS * abw_packet_size(options, IPV6_UDP_OVERHEAD);
    if (options->budget && (size_t)options->budget < least)
        return failure_set(failure, CAUSE_USAGE,
                           "--budget must hold %d packets of this --length: give %zuK or more",
                           FEWEST_PACKETS, least / 1024 + 1);
    return true;
}

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)settings;
    const struct abw_options *options = values;
    /* Its bytes are few and bounded, so no rate is sustained. */
    return (struct demand){.streams = 1, .queues = !options->pairs, .loads = !options->pairs};
}

const struct engine engine_abw = {
    .name = "abw",
    .summary = "capacity, cross traffic and available bandwidth, from packet trains",
    .options = OPTION_TABLE(rows, struct abw_options),
    .validate = validate,
    .demand = demand,
    .run = abw_run,
    .serve = abw_serve,
};
