#include "probes/trace/trace.h"

#include "net/clock.h"
#include "probes/optional_server.h"
#include "probes/trace/route.h"
#include "wire/datagram.h"

#include <stdlib.h>

#define ROUTE_MESSAGE "route"
#define NAMING_TIME (2 * SECOND)
/* Names stop this long before --timeout, which would mark a whole route as partial. */
#define TIMEOUT_MARGIN (50 * MILLISECOND)

/* A trace with no more queries than this is over in moments. */
enum { FEW_QUERIES = 10 };

struct trace_options {
    int64_t max_hops, max_silent, queries, length, tcp_port;
    nanos time, gap, wait;
    bool icmp, branches, numeric;
};

#define AT(member) .offset = offsetof(struct trace_options, member)

static const struct sonde_option rows[] = {
    {"max-hops", .type = OPTION_COUNT, AT(max_hops), .min = 1, .max = ROUTE_MOST_HOPS,
     .fallback = "30", .traits = OPTION_MEASUREMENT, .help = "maximum number of hops"},
    {"queries", .type = OPTION_COUNT, AT(queries), .min = 1, .max = ROUTE_MOST_QUERIES,
     .fallback = "3", .traits = OPTION_MEASUREMENT, .help = "probes for each hop"},
    {"gap", .type = OPTION_TIME, AT(gap), .min = 0.015, .max = 10, .fallback = "20ms",
     .traits = OPTION_SHARED, .help = "time between a hop's probes, after the first three"},
    {"length", .letter = "l", .type = OPTION_SIZE, AT(length), .min = DATAGRAM_HEADER_BYTES,
     .max = TRACER_LONGEST_PAYLOAD, .example = "1472", .traits = OPTION_MEASUREMENT,
     .help = "payload of each probe, which is never fragmented (default: 32)"},
    {"icmp", .type = OPTION_SWITCH, AT(icmp), .traits = OPTION_RECORDED,
     .help = "send ICMP echoes instead of UDP"},
    {"tcp", .type = OPTION_COUNT, AT(tcp_port), .value = "PORT", .min = 1, .max = 65535,
     .example = "443", .traits = OPTION_RECORDED,
     .help = "send TCP SYNs to this port, open or closed, instead of UDP"},
    {"branches", .type = OPTION_SWITCH, AT(branches), .traits = OPTION_MEASUREMENT,
     .help = "vary the ports, to find every load-balanced (ECMP) branch"},
    {"max-silent", .type = OPTION_COUNT, AT(max_silent), .min = 1, .max = ROUTE_MOST_HOPS,
     .fallback = "8", .traits = OPTION_SHARED, .help = "stop after this many silent hops in a row"},
    {"wait", .type = OPTION_TIME, AT(wait), .min = 0.001, .max = 60, .example = "3s",
     .traits = OPTION_SHARED, .help = "wait at least this long before the route counts as silent"},
    {"time", .letter = "t", .type = OPTION_TIME, AT(time), .min = 0.1, .max = 120,
     .fallback = "15s", .traits = OPTION_SHARED,
     .help = "report what has been found after this long, names included"},
    {"numeric", .type = OPTION_SWITCH, AT(numeric), .help = "do not look up the hops' names"},
};

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    const struct trace_options *options = values;
    const char *problem = NULL;
    if (options->icmp && options->tcp_port)
        problem = "--icmp and --tcp each choose what to send: give one of them";
    else if ((options->icmp || options->tcp_port) && settings_measure(settings, REVERSE))
        problem = "sonded traces the way back by UDP only: --icmp and --tcp go with neither -R "
                  "nor --bidir";
    else if (options->tcp_port && options->length)
        problem = "a SYN has no payload: --length goes with UDP or --icmp";
    else if (options->icmp && options->branches)
        problem = "echoes have no ports to vary: --branches goes with UDP or --tcp";
    if (problem)
        return failure_set(failure, CAUSE_USAGE, "%s", problem);
    nanos needed = options->queries * options->gap;
    return options->queries <= FEW_QUERIES || needed <= options->time ||
           failure_set(failure, CAUSE_USAGE,
                       "%d queries take %.1f s at this --gap: give a longer --time, or fewer",
                       (int)options->queries, nanos_to_seconds(needed));
}

static struct demand demand(const void *values, const struct settings *settings)
{
    const struct trace_options *options = values;
    if (!settings_measure(settings, REVERSE) ||
        (options->queries <= FEW_QUERIES && !options->length))
        return (struct demand){0};
    double round_bytes = (double)(options->max_hops * MAX(options->length, DATAGRAM_HEADER_BYTES));
    return (struct demand){.udp_bps = 8 * round_bytes / nanos_to_seconds(options->gap),
                           .bytes = round_bytes * (double)options->queries};
}

static void trace_peer(struct session *session, const struct trace_options *options,
                       json_t *figures)
{
    struct tracer *tracer = calloc(1, sizeof *tracer);
    if (!tracer) {
        failure_set_errno(&session->failure, "cannot start the trace");
        return;
    }
    nanos now = clock_monotonic();
    struct route_plan plan = {.max_hops = (size_t)options->max_hops,
                              .max_silent = (size_t)options->max_silent,
                              .queries = (size_t)options->queries,
                              .gap = options->gap,
                              .patience = MAX(options->wait, 2 * session->rtt),
                              .branches = options->branches};
    route_search_init(&tracer->search, &plan, now);
    tracer->session = session;
    tracer->method = options->tcp_port ? &trace_by_tcp
                     : options->icmp   ? &trace_by_icmp
                                       : &trace_by_udp;
    tracer->tcp_port = (int)options->tcp_port;
    tracer->length = (size_t)options->length;
    tracer_run(tracer, now + options->time);
    if (tracer->search.length > 0 || !has_failed(&session->failure))
        route_to_figures(tracer, figures);
    free(tracer);
}

static void run(struct session *session, const void *values, json_t *record)
{
    const struct trace_options *options = values;
    nanos deadline = MIN(clock_monotonic() + options->time, session->deadline - TIMEOUT_MARGIN);
    if (settings_measure(session->settings, FORWARD))
        trace_peer(session, options, record_object(record, KEY_FORWARD));
    const json_t *message = settings_measure(session->settings, REVERSE)
                                ? session_expect(session, ROUTE_MESSAGE, NEVER)
                                : NULL;
    if (message)
        route_from_message(session, message, record_object(record, KEY_REVERSE));
    route_add_findings(record);
    if (!options->numeric && !has_failed(&session->failure))
        route_add_names(session, record, MIN(deadline, clock_monotonic() + NAMING_TIME));
}

/* The target is the control connection's address: no request can name another. */
static void serve(struct session *session, const void *options)
{
    if (!settings_measure(session->settings, REVERSE))
        return;
    json_t *figures = json_object();
    trace_peer(session, options, figures);
    if (has_failed(&session->failure))
        json_decref(figures);
    else
        session_send(session, ROUTE_MESSAGE, figures);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    if (settings_measure(session->settings, REVERSE)) {
        job_run_with_sonded(job, session, record);
        return;
    }
    if (!choose_bare_target(session, record))
        return;
    session_report_progress(session, "tracing the route to %s", session->peer_name);
    nanos began = clock_monotonic();
    run(session, job_options(job), record);
    if (record_get(record, KEY_FORWARD_HOPS_0))
        return;
    json_object_del(record, "forward");
    failure_set(&session->failure, CAUSE_NO_ANSWER,
                "no hop towards %s answered in %.1f s; a firewall drops the probes or their ICMP "
                "replies, or the round trip is longer than that",
                session->peer_name, nanos_to_seconds(clock_monotonic() - began));
}

const struct engine engine_trace = {
    .name = "trace",
    .summary = "the route, with each hop's name, round-trip time and loss",
    .options = OPTION_TABLE(rows, struct trace_options),
    .validate = validate,
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
