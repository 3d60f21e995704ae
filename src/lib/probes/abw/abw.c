#include "probes/abw/abw.h"

#include "probes/abw/estimate/train_plan.h"
#include "probes/abw/train_file.h"
#include "probes/job.h"

enum { IPV6_UDP_OVERHEAD = 48, FEWEST_PACKETS = 64 };

#define AT(member) .offset = offsetof(struct abw_options, member)

static const struct sonde_option rows[] = {
    {"pairs", .type = OPTION_COUNT, AT(pairs), .min = PLAN_FEWEST_PAIRS, .max = PLAN_MOST_PAIRS,
     .example = "20", .traits = OPTION_MEASUREMENT,
     .help = "send only this many packet pairs: fast, but less exact"},
    {"budget", .type = OPTION_SIZE, AT(budget), .min = 100 << 10, .max = 128 << 20, .example = "4M",
     .traits = OPTION_MEASUREMENT,
     .help =
         "send at most this much in each direction (default: 1.44 MB or 10 ms of the capacity)"},
    {"length", .letter = "l", .type = OPTION_SIZE, AT(length), .min = PLAN_SMALLEST_PACKET,
     .max = ABW_LARGEST_PACKET - IPV6_UDP_OVERHEAD, .example = "8972", .traits = OPTION_MEASUREMENT,
     .help = "UDP payload of each packet (default: what suits the path's MTU and speed)"},
    {"time", .letter = "t", .type = OPTION_TIME, AT(time), .min = 0.1, .max = 3600,
     .example = "1.5", .traits = OPTION_MEASUREMENT,
     .help = "start no further paced trains after this long (default: 2.5 s and 10 RTTs)"},
    {"trains", .type = OPTION_SWITCH, AT(trains),
     .help = "list each train's rates and dispersion in the record"},
    {"save", .type = OPTION_TEXT, AT(save), .value = "FILE",
     .help = "write every packet's send and arrival time to this file"},
    {"replay", .type = OPTION_TEXT, AT(replay), .value = "FILE", .traits = OPTION_RECORDED,
     .help = "estimate from a file that --save wrote, with no HOST and no network"},
};

size_t abw_packet_size(const struct abw_options *options, size_t overhead)
{
    if (options->length)
        return (size_t)options->length + overhead;
    /* Within a byte budget, many small packets give more samples than a few large ones. */
    size_t affordable = options->budget ? (size_t)options->budget / PLAN_DEFAULT_PACKETS : SIZE_MAX;
    return MIN(MAX(affordable, PLAN_ETHERNET_PACKET), ABW_JUMBO_PACKET);
}

size_t abw_allowance(const struct abw_options *options)
{
    if (options->budget)
        return (size_t)options->budget;
    size_t pairs =
        options->pairs ? MIN((size_t)options->pairs, PLAN_PAIRS_PER_BUDGET) : PLAN_PAIRS_PER_BUDGET;
    return (size_t)((uint64_t)PLAN_LARGEST_BUDGET * pairs / PLAN_PAIRS_PER_BUDGET);
}

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    const struct abw_options *options = values;
    if (options->replay &&
        (settings->target || options->save || options->pairs || options->budget ||
         options->length || options->time || settings->reverse || settings->bidir))
        return failure_set(failure, CAUSE_USAGE,
                           "--replay reads what was measured from its file, so it takes no HOST "
                           "and no option that shapes a measurement");
    if ((options->save || options->replay) && (settings->every || settings->count > 1))
        return failure_set(
            failure, CAUSE_USAGE,
            "--%s is for one measurement, so it goes with neither --every nor --count",
            options->save ? "save" : "replay");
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

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    const struct abw_options *options = job_options(job);
    if (options->replay)
        train_file_replay(options, record, &session->failure);
    else if (!options->save || train_file_may_replace(options->save, &session->failure))
        job_run_with_sonded(job, session, record);
}

const struct engine engine_abw = {
    .name = "abw",
    .summary = "capacity, cross traffic and available bandwidth, from packet trains",
    .options = OPTION_TABLE(rows, struct abw_options),
    .validate = validate,
    .demand = demand,
    .run = abw_run,
    .serve = abw_serve,
    .conduct = conduct,
};
