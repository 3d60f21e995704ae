#include "probe/host.h"

#include "diagnose/host.h"
#include "net/host_settings.h"
#include "net/thread.h"
#include "probe/job.h"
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
    host_read_stack(host);
    host_read_interface(host, peer, &session->origin);
    host_read_cached_metrics(host, peer);
    return host;
}

static void set_goal(json_t *record, const struct host_options *options)
{
    double speed = fmin(record_number(record, "source_host.interface.speed_bps"),
                        record_number(record, "target_host.interface.speed_bps"));
    double rtt = record_number(record, "rtt.min_s");
    if (options->rate > 0) {
        record_set(record, "goal.rate_bps", options->rate);
    } else {
        record_set(record, "goal.rate_bps", speed > 0 ? speed : ASSUMED_BPS);
        record_set_text(record, "goal.rate_from", speed > 0 ? "interface" : "assumed");
    }
    if (options->rtt > 0) {
        record_set(record, "goal.rtt_s", nanos_to_seconds(options->rtt));
    } else {
        record_set(record, "goal.rtt_s", rtt > 0 ? rtt : ASSUMED_RTT_S);
        record_set_text(record, "goal.rtt_from", rtt > 0 ? "measured" : "assumed");
    }
}

json_t *host_from_message(const json_t *sent)
{
    static const char *const numbers[] = {
        "tcp_rmem.min_bytes",       "tcp_rmem.default_bytes", "tcp_rmem.max_bytes",
        "tcp_wmem.min_bytes",       "tcp_wmem.default_bytes", "tcp_wmem.max_bytes",
        "rmem_max_bytes",           "wmem_max_bytes",         "interface.mtu_bytes",
        "interface.txqueuelen",     "interface.speed_bps",    "cached.hosts",
        "cached.ssthresh_segments", "cached.rtt_s",           "limits.time_s",
        "limits.streams",           "limits.udp_bps",         "limits.hourly_bytes"};
    static const char *const flags[] = {"window_scaling",
                                        "sack",
                                        "autotuning",
                                        "interface.offloads.tso",
                                        "interface.offloads.gso",
                                        "interface.offloads.gro",
                                        "interface.offloads.tx",
                                        "interface.offloads.rx"};
    static const char *const texts[] = {"congestion",         "congestion_available",
                                        "congestion_allowed", "interface.name",
                                        "interface.qdisc",    "interface.driver"};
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
    record_set_json(record, "source_host", describe_this_host(session, &session->peer));
    record_set_json(record, "target_host", host_from_message(message));
    if (!record_get(record, "source_host"))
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
        record_set(host, "limits.time_s", nanos_to_seconds(limits->time));
    if (limits->streams)
        record_set_count(host, "limits.streams", limits->streams);
    if (limits->udp_bps > 0)
        record_set(host, "limits.udp_bps", limits->udp_bps);
    if (limits->hourly_bytes)
        record_set_count(host, "limits.hourly_bytes", limits->hourly_bytes);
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
    record_set_json(record, "source_host", host);
    if (session->origin.device && !record_get(host, "interface")) {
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
    .summary = "this host's settings, or both ends', held against a rate and an RTT",
    .options = OPTION_TABLE(rows, struct host_options),
    .demand = demand,
    .run = run,
    .serve = serve,
    .conduct = conduct,
};
