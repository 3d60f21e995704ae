#include "probes/rtt/rtt.h"

#include "probes/optional_server.h"
#include "probes/rtt/measure.h"
#include "session/echo.h"
#include "wire/stamp.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>

#define AT(member) .offset = offsetof(struct rtt_options, member)

static const struct sonde_option rows[] = {
    {"packets", .type = OPTION_COUNT, AT(packets), .min = 1, .max = ROUND_TRIPS_MAX,
     .fallback = "50", .traits = OPTION_MEASUREMENT, .help = "send this many requests"},
    {"gap", .type = OPTION_TIME, AT(gap), .min = 0.001, .max = 60, .fallback = "20ms",
     .traits = OPTION_MEASUREMENT, .help = "time between requests"},
    {"wait", .type = OPTION_TIME, AT(wait), .min = 0.001, .max = 60, .example = "2s",
     .traits = OPTION_MEASUREMENT,
     .help = "wait this long for the last replies (default: two round trips and 100 ms)"},
    {"stamp", .type = OPTION_SWITCH, AT(stamp), .traits = OPTION_RECORDED,
     .help = "HOST is a STAMP or TWAMP Light reflector, by default on port 862"},
    {"icmp", .type = OPTION_SWITCH, AT(icmp), .traits = OPTION_RECORDED,
     .help = "send ICMP echoes, which need no server"},
    {"tcp", .type = OPTION_COUNT, AT(tcp_port), .value = "PORT", .min = 1, .max = 65535,
     .example = "443", .traits = OPTION_RECORDED,
     .help = "time TCP handshakes with this port, open or closed"},
    {"per-packet", .type = OPTION_SWITCH, AT(per_packet),
     .help = "list each request's round trip in the record"},
};

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    (void)settings;
    const struct rtt_options *options = values;
    if (options->stamp + options->icmp + (options->tcp_port != 0) > 1)
        return failure_set(failure, CAUSE_USAGE,
                           "--stamp, --icmp and --tcp each choose what to send: give one of them");
    if (options->tcp_port && options->gap < HANDSHAKE_LEAST_GAP)
        return failure_set(failure, CAUSE_USAGE, "--tcp needs a --gap of %dms or more",
                           (int)(HANDSHAKE_LEAST_GAP / MILLISECOND));
    return true;
}

static struct demand demand(const void *values, const struct settings *settings)
{
    (void)settings;
    const struct rtt_options *options = values;
    return (struct demand){.duration = (options->packets - 1) * options->gap + options->wait};
}

static void run(struct session *session, const void *options, json_t *record)
{
    struct obstacle obstacle;
    if (rtt_measure(session, options, &ping_sonded, record, &obstacle) ||
        has_failed(&session->failure))
        return;
    /* A few lost requests do not prove a filter, so try harder before naming one. */
    if (session_measure_idle_rtt(session, UDP_REQUIRED, NULL))
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "every request to %s was lost, although UDP gets through; give more --packets",
                    session->peer_name);
}

/* The listener answers the echoes. */
static void serve(struct session *session, const void *options)
{
    (void)session, (void)options;
}

static int bare_port(const struct rtt_options *options, const struct settings *settings)
{
    char host[HOST_NAME_BYTES];
    int port = settings->port ? (int)settings->port : STAMP_PORT;
    split_host_port(settings->target, host, sizeof host, &port);
    return options->tcp_port ? (int)options->tcp_port : port;
}

static void fail_unanswered(struct session *session, const struct rtt_options *options,
                            const struct obstacle *obstacle)
{
    char what[32] = "ICMP echoes";
    if (!options->icmp)
        snprintf(what, sizeof what, "%s port %d", options->stamp ? "UDP" : "TCP",
                 address_port(&session->peer));
    char aside[sizeof what + 2];
    snprintf(aside, sizeof aside, "(%s)", what);
    if (obstacle->error == ECONNREFUSED && options->stamp)
        failure_set(&session->failure, CAUSE_CONNECTION_REFUSED,
                    "%s refused %s; is the reflector running there?", session->peer_name, what);
    else if (obstacle->error || obstacle->icmp.from.any.sa_family != AF_UNSPEC)
        failure_set_obstacle(&session->failure, obstacle, session->peer_name, aside);
    else
        failure_set(
            &session->failure, CAUSE_NO_ANSWER,
            "no answer from %s; the host is down, a firewall drops %s, or replies take longer "
            "than --wait",
            session->peer_name, what);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    const struct rtt_options *options = job_options(job);
    if (!options->stamp && !options->icmp && !options->tcp_port) {
        job_run_with_sonded(job, session, record);
        return;
    }
    if (!choose_bare_target(session, record))
        return;
    address_set_port(&session->peer, bare_port(options, session->settings));
    randombytes_buf(&session->token, sizeof session->token);
    const struct ping_method *method = options->stamp  ? &ping_stamp
                                       : options->icmp ? &ping_icmp
                                                       : &ping_tcp;
    struct obstacle obstacle;
    if (!rtt_measure(session, options, method, record, &obstacle))
        fail_unanswered(session, options, &obstacle);
}

const struct engine engine_rtt = {
    .name = "rtt",
    .summary = "round-trip time, jitter and loss, against sonded, a STAMP reflector or any host",
    .options = OPTION_TABLE(rows, struct rtt_options),
    .validate = validate,
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
