#include "probes/trace/trace.h"

#include "net/clock.h"
#include "probes/optional_server.h"
#include "probes/trace/route.h"

#include <stdlib.h>

#define ROUTE_MESSAGE "route"
#define NAMING_TIME (2 * SECOND)
/* Names stop this long before --timeout, which would mark a whole route as partial. */
#define TIMEOUT_MARGIN (50 * MILLISECOND)

struct trace_options {
    int64_t max_hops, queries;
    nanos time;
    bool numeric;
};

#define AT(member) .offset = offsetof(struct trace_options, member)

static const struct sonde_option rows[] = {
    {"max-hops", .type = OPTION_COUNT, AT(max_hops), .min = 1, .max = ROUTE_MOST_HOPS,
     .fallback = "30", .traits = OPTION_MEASUREMENT, .help = "maximum number of hops"},
    {"queries", .type = OPTION_COUNT, AT(queries), .min = 1, .max = ROUTE_MOST_QUERIES,
     .fallback = "3", .traits = OPTION_MEASUREMENT, .help = "probes for each hop"},
    {"time", .letter = "t", .type = OPTION_TIME, AT(time), .min = 0.1, .max = 120,
     .fallback = "15s", .traits = OPTION_SHARED,
     .help = "report what has been found after this long, names included"},
    {"numeric", .type = OPTION_SWITCH, AT(numeric), .help = "do not look up the hops' names"},
};

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)values, (void)settings;
    return (struct demand){0};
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
    route_search_init(&tracer->search, (size_t)options->max_hops, (size_t)options->queries, now);
    tracer_run(tracer, session, now + options->time);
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
    run(session, job_options(job), record);
    if (record_get(record, KEY_FORWARD_HOPS_0))
        return;
    json_object_del(record, "forward");
    failure_set(&session->failure, CAUSE_NO_ANSWER,
                "no hop towards %s answers; a firewall drops the probes or their ICMP replies",
                session->peer_name);
}

const struct engine engine_trace = {
    .name = "trace",
    .summary = "the route, with each hop's name and round-trip time",
    .options = OPTION_TABLE(rows, struct trace_options),
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
