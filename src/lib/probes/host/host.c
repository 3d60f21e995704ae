#include "probes/host/host.h"

#include "net/host_settings.h"
#include "net/thread.h"
#include "probes/host/rules.h"
#include "probes/job.h"
#include "session/echo.h"

/* Where nothing better is known: an ordinary server, across a continent. */
#define ASSUMED_BPS 1e9
#define ASSUMED_RTT_S 0.1

struct host_options {
    double rate;
    nanos rtt;
};

#define AT(member) .offset = offsetof(struct host_options, member), .traits = OPTION_RECORDED

static const struct sonde_option rows[] = {
    {"rate", .letter = "b", .type = OPTION_RATE, AT(rate), .min = 1e3, .max = 1e13,
     .example = "10G", .help = "the rate wanted (default: the interface's speed, or 1G)"},
    {"rtt", .type = OPTION_TIME, AT(rtt), .min = 1e-6, .max = 100, .example = "150ms",
     .help = "the round trip (default: measured to HOST, or 100ms without one)"},
};

/* What cannot be read is left out, so a shortage would pass for a host with nothing wrong. */
static json_t *describe_this_host(struct session *session, const union address *peer)
{
    if (!descriptors_are_free()) {
        failure_set_errno(&session->failure, "cannot read the settings of %s", session->local_name);
        return NULL;
    }
    json_t *host = json_object();
    host_read_tcp(host);
    host_read_interface(host, peer, &session->origin);
    host_read_cached_metrics(host, peer);
    return host;
}

static void set_goal(json_t *record, const struct host_options *options)
{
    double speed = fmin(record_number(record, KEY_SOURCE_HOST_INTERFACE_SPEED_BPS),
                        record_number(record, KEY_TARGET_HOST_INTERFACE_SPEED_BPS));
    double rtt = record_number(record, METRIC_IDLE_RTT_MIN_S);
    if (options->rate > 0) {
        record_set(record, KEY_GOAL_RATE_BPS, options->rate);
    } else {
        record_set(record, KEY_GOAL_RATE_BPS, speed > 0 ? speed : ASSUMED_BPS);
        record_set_text(record, KEY_GOAL_RATE_FROM, speed > 0 ? "interface" : "assumed");
    }
    if (options->rtt > 0) {
        record_set(record, KEY_GOAL_RTT_S, nanos_to_seconds(options->rtt));
    } else {
        record_set(record, KEY_GOAL_RTT_S, rtt > 0 ? rtt : ASSUMED_RTT_S);
        record_set_text(record, KEY_GOAL_RTT_FROM, rtt > 0 ? "measured" : "assumed");
    }
}

json_t *host_from_message(const json_t *sent)
{
    static const enum key numbers[] = {
        KEY_TCP_RMEM_MIN_BYTES,       KEY_TCP_RMEM_DEFAULT_BYTES, KEY_TCP_RMEM_MAX_BYTES,
        KEY_TCP_WMEM_MIN_BYTES,       KEY_TCP_WMEM_DEFAULT_BYTES, KEY_TCP_WMEM_MAX_BYTES,
        KEY_RMEM_MAX_BYTES,           KEY_WMEM_MAX_BYTES,         KEY_INTERFACE_MTU,
        KEY_INTERFACE_TXQUEUELEN,     KEY_INTERFACE_SPEED_BPS,    KEY_CACHED_HOSTS,
        KEY_CACHED_SSTHRESH_SEGMENTS, KEY_CACHED_RTT_S,           KEY_LIMITS_TIME_S,
        KEY_LIMITS_STREAMS,           KEY_LIMITS_UDP_BPS,         KEY_LIMITS_HOURLY_BYTES};
    static const enum key flags[] = {KEY_WINDOW_SCALING,
                                     KEY_SACK,
                                     KEY_AUTOTUNING,
                                     KEY_INTERFACE_OFFLOADS_TSO,
                                     KEY_INTERFACE_OFFLOADS_GSO,
                                     KEY_INTERFACE_OFFLOADS_GRO,
                                     KEY_INTERFACE_OFFLOADS_TX,
                                     KEY_INTERFACE_OFFLOADS_RX};
    static const enum key texts[] = {
        METRIC_CONGESTION,   KEY_CONGESTION_AVAILABLE, KEY_CONGESTION_ALLOWED,   KEY_INTERFACE_NAME,
        KEY_INTERFACE_QDISC, KEY_INTERFACE_DRIVER,     KEY_INTERFACE_QUEUE_QDISC};
    json_t *host = json_object();
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        double value = record_number(sent, numbers[i]);
        if (value >= 0 && value <= 1e15)
            record_set_json(host, numbers[i], json_copy(record_get(sent, numbers[i])));
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (json_is_boolean(record_get(sent, flags[i])))
            record_set_flag(host, flags[i], record_flag(sent, flags[i]));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (json_string_length(record_get(sent, texts[i])) < HOST_NAME_BYTES)
            record_set_text(host, texts[i], record_text(sent, texts[i]));
    return host;
}

static void run(struct session *session, const void *values, json_t *record)
{
    const struct host_options *options = values;
    if (!options->rtt)
        session_measure_idle_rtt(session, UDP_OPTIONAL, record);
    const json_t *message = session_expect(session, "host", NEVER);
    if (!message)
        return;
    record_set_json(record, KEY_SOURCE_HOST, describe_this_host(session, &session->peer));
    record_set_json(record, KEY_TARGET_HOST, host_from_message(message));
    if (!record_get(record, KEY_SOURCE_HOST))
        return;
    set_goal(record, options);
    diagnose_hosts(record);
}

static void serve(struct session *session, const void *values)
{
    (void)values;
    session->origin.address = session->local;
    json_t *host = describe_this_host(session, &session->peer);
    if (!host)
        return;
    const struct test_limits *limits = &session->limits;
    if (limits->time)
        record_set(host, KEY_LIMITS_TIME_S, nanos_to_seconds(limits->time));
    if (limits->streams)
        record_set_count(host, KEY_LIMITS_STREAMS, limits->streams);
    if (limits->udp_bps > 0)
        record_set(host, KEY_LIMITS_UDP_BPS, limits->udp_bps);
    if (limits->hourly_bytes)
        record_set_count(host, KEY_LIMITS_HOURLY_BYTES, limits->hourly_bytes);
    session_send(session, "host", host);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    if (session->settings->target) {
        job_run_with_sonded(job, session, record);
        return;
    }
    json_t *host = describe_this_host(session, NULL);
    if (!host)
        return;
    record_set_json(record, KEY_SOURCE_HOST, host);
    if (session->origin.device && !record_get(host, KEY_INTERFACE)) {
        failure_set(&session->failure, CAUSE_LOCAL, "there is no interface %s",
                    session->origin.device);
        return;
    }
    set_goal(record, job_options(job));
    diagnose_hosts(record);
}

static struct demand demand(const void *options, const struct settings *settings)
{
    (void)options, (void)settings;
    return (struct demand){.duration = SECOND};
}

const struct engine engine_host = {
    .name = "host",
    .summary = "this host's settings, or both ends', compared with a target rate and RTT",
    .options = OPTION_TABLE(rows, struct host_options),
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
