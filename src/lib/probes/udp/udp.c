#include "probes/udp/udp.h"

#include "base/units.h"
#include "iperf3/udp.h"
#include "net/receive.h"
#include "net/udp_batch.h"
#include "probes/job.h"
#include "probes/udp/exchange.h"
#include "wire/datagram.h"

#define AT(member) .offset = offsetof(struct udp_options, member)
#define DEFAULT_TIME (5 * SECOND)
#define LONGEST_S (30 * 86400.0)
#define SHORTEST_INTERVAL (10 * MILLISECOND)

enum {
    ETHERNET_ROOM = 1472,
    RECEIVE_BUFFERS = 32 << 20, /* shared by the streams; the kernel grants what it allows */
    SEND_BUFFER = 1 << 20,
};

static const struct sonde_option rows[] = {
    {"rate", "bitrate", "b", .type = OPTION_RATE, AT(rate_bps), .max = 1e12, .fallback = "1M",
     .traits = OPTION_MEASUREMENT, .help = "offered payload rate of each stream; 0 for no limit"},
    {"time", .letter = "t", .type = OPTION_TIME, AT(time), .min = 0.01, .max = LONGEST_S,
     .example = "10", .traits = OPTION_MEASUREMENT, .help = "send for this long (default 5s)"},
    {"bytes", .letter = "n", .type = OPTION_SIZE, AT(bytes), .min = 1, .max = 0x1p52,
     .example = "10M", .traits = OPTION_MEASUREMENT,
     .help = "send this much instead, over all streams together"},
    {"length", .letter = "l", .type = OPTION_SIZE, AT(length), .min = DATAGRAM_HEADER_BYTES,
     .max = UDP_LARGEST_PAYLOAD, .example = "1472", .traits = OPTION_MEASUREMENT,
     .help = "UDP payload of each datagram (default: what fills 1500 bytes, or the path's MTU)"},
    {"streams", "parallel", "P", .type = OPTION_COUNT, AT(streams), .min = 1,
     .max = UDP_STREAMS_MAX, .fallback = "1", .traits = OPTION_MEASUREMENT,
     .help = "parallel streams in each direction"},
    {"poisson", .type = OPTION_SWITCH, AT(poisson), .traits = OPTION_MEASUREMENT,
     .help = "send at random times instead of evenly"},
    {"interval", .letter = "i", .type = OPTION_TIME, AT(interval), .max = 3600, .fallback = "1",
     .traits = OPTION_SHARED, .help = "time between progress rows; 0 for none"},
    {"window", .letter = "w", .type = OPTION_SIZE, AT(window), .min = 1024, .max = 0x1p30 - 1,
     .example = "8M", .traits = OPTION_MEASUREMENT,
     .help = "socket buffer of each stream at both ends"},
    {"no-offload", .type = OPTION_SWITCH, AT(no_offload), .traits = OPTION_MEASUREMENT,
     .help = "use neither UDP_SEGMENT nor UDP_GRO: slower, but the host's drops are exact"},
    {"iperf3", .type = OPTION_SWITCH, AT(iperf3), .traits = OPTION_RECORDED,
     .help = "the far end is an iperf3 server, on port 5201 by default"},
    {"udp", .letter = "u", .type = OPTION_SWITCH, AT(udp), .help = "accepted, as in iperf3"},
};

struct udp_plan udp_plan_from(const struct udp_options *options, size_t room)
{
    return (struct udp_plan){.streams = (size_t)options->streams,
                             .length = options->length ? (size_t)options->length : room,
                             .rate_bps = options->rate_bps,
                             .time = options->time ? options->time : DEFAULT_TIME,
                             .bytes = (uint64_t)options->bytes,
                             .interval = options->interval,
                             .poisson = options->poisson,
                             .offload = !options->no_offload};
}

bool udp_prepare_socket(struct session *session, int fd, size_t index, void *options)
{
    (void)session, (void)index;
    const struct udp_options *given = options;
    int window = (int)given->window;
    socket_set(fd, SOL_SOCKET, SO_RCVBUF, window ? window : RECEIVE_BUFFERS / (int)given->streams);
    socket_set(fd, SOL_SOCKET, SO_SNDBUF, window ? window : SEND_BUFFER);
    receive_ask_timestamps(fd);
    return true;
}

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    const struct udp_options *options = values;
    struct udp_plan plan = udp_plan_from(options, ETHERNET_ROOM);
    if (options->time && options->bytes)
        return failure_set(failure, CAUSE_USAGE,
                           "--time and --bytes both set the test's length: give one of them");
    if (options->poisson && !(options->rate_bps > 0))
        return failure_set(failure, CAUSE_USAGE, "--poisson needs a --rate above 0, such as 10M");
    if (options->interval && options->interval < SHORTEST_INTERVAL)
        return failure_set(failure, CAUSE_USAGE, "--interval is 0 for none, or 10ms or more");
    double least_bps = 8 * (double)plan.length / nanos_to_seconds(plan.time);
    if (!options->bytes && options->rate_bps > 0 && options->rate_bps < least_bps)
        return failure_set(failure, CAUSE_USAGE,
                           "a --rate below %s sends no whole datagram in this --time; rates are in "
                           "bit/s, such as 100M",
                           rate_phrase(least_bps).text);
    if (options->bytes && nanos_to_seconds(udp_plan_duration(&plan)) > LONGEST_S)
        return failure_set(failure, CAUSE_USAGE,
                           "these --bytes take more than 30 days at this --rate");
    if (options->iperf3 && options->poisson && settings_measure(settings, REVERSE))
        return failure_set(failure, CAUSE_USAGE, "an iperf3 server cannot send with --poisson");
    return true;
}

static struct demand demand(const void *values, const struct settings *settings)
{
    const struct udp_options *options = values;
    struct udp_plan plan = udp_plan_from(options, ETHERNET_ROOM);
    double bps = plan.rate_bps * (double)plan.streams;
    double bytes = plan.bytes ? (double)plan.bytes : bps / 8 * nanos_to_seconds(plan.time);
    return (struct demand){.duration = plan.bytes ? udp_plan_duration(&plan) : plan.time,
                           .streams = options->streams,
                           .udp_bps = bps > 0 ? bps : INFINITY,
                           .bytes = bytes * (settings->bidir ? DIRECTIONS : 1),
                           .queues = true,
                           .loads = true};
}

static void serve(struct session *session, const void *options)
{
    udp_exchange(session, options, NULL);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    const struct udp_options *options = job_options(job);
    if (!options->iperf3)
        job_run_with_sonded(job, session, record);
    else if (job_has_no_key(job, session, "--iperf3"))
        udp_measure_iperf3(session, options, record);
}

const struct engine engine_udp = {
    .name = "udp",
    .summary = "loss, jitter, reordering and duplication at an offered rate",
    .options = OPTION_TABLE(rows, struct udp_options),
    .validate = validate,
    .demand = demand,
    .run = udp_exchange,
    .serve = serve,
    .serve_iperf3 = udp_serve_iperf3,
    .conduct = conduct,
};
