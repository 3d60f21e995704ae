#include "probes/check/check.h"

#include "net/clock.h"
#include "probes/abw/abw.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/check/experiments.h"
#include "probes/check/merge.h"
#include "probes/check/rules/diagnosis.h"
#include "probes/check/rules/rules.h"
#include "probes/mtu/mtu.h"
#include "probes/optional_server.h"
#include "probes/rtt/rtt.h"
#include "probes/tcp/options.h"
#include "probes/tcp/tcp.h"
#include "probes/trace/trace.h"
#include "record/findings.h"
#include "session/lifecycle.h"

#include <string.h>

#define NO_SONDED "needs sonded"
#define NO_UDP "UDP is blocked"

/* Each direction's share of the time, so that a healthy check takes 15 s at most. */
#define ABW_TIME_S 0.8
enum { ABW_TIME_RTTS = 6 };

enum { LEAST_IPV4_MTU = 576 };

#define AT(member) .offset = offsetof(struct check_options, member), .traits = OPTION_RECORDED

static const struct sonde_option rows[] = {
    {"light", .type = OPTION_SWITCH, AT(light), .help = "leave out bulk TCP"},
    {"time", .letter = "t", .value = "TIME", .type = OPTION_TIME, AT(time), .min = 0.1, .max = 3600,
     .help = "run each direction's TCP test for this long (default: until it is steady)"},
    {"streams", .letter = "P", .value = "N", .type = OPTION_COUNT, AT(streams), .min = 1,
     .max = DIAGNOSIS_MOST_STREAMS, .help = "parallel TCP streams (default: 1)"},
    {"congestion", .letter = "C", .value = "NAME", .type = OPTION_TEXT, AT(congestion),
     .accepts = is_congestion_name, .example = "cubic",
     .help = "the sender's congestion control (default: each host's own)"},
    {"iperf3", .type = OPTION_SWITCH, AT(iperf3),
     .help = "the far end is an iperf3 server, on port 5201 by default"},
};

static void measure(struct parts *parts, const struct part *part)
{
    merge_part(parts->record, parts_run(parts, part));
}

static double rtt_s(const struct parts *parts)
{
    return nanos_to_seconds(parts->session->rtt);
}

static struct part rtt_part(void)
{
    struct part part = {&engine_rtt, .direction = DIRECTIONS};
    part_set(&part, "packets", "20");
    part_set(&part, "gap", "10ms");
    return part;
}

static double mtu_of(const struct parts *parts, enum direction direction)
{
    return record_number(record_figures(parts->record, direction), METRIC_MTU_BYTES);
}

static void measure_with_udp(struct parts *parts, const struct part *part)
{
    if (parts->udp_blocked)
        parts_skip(parts, part, NO_UDP);
    else
        measure(parts, part);
}

static void measure_bandwidth(struct parts *parts, enum direction direction)
{
    struct part part = {&engine_abw, .direction = direction};
    double mtu = mtu_of(parts, direction);
    /* Passing the MTU saves abw a second search. It decides itself whether to use jumbo frames. */
    if (mtu >= LEAST_IPV4_MTU && mtu <= PLAN_ETHERNET_PACKET)
        part_set(&part, "length", "%.0f", mtu - address_udp_overhead(&parts->session->peer));
    part_set(&part, "time", "%.3f", ABW_TIME_S + ABW_TIME_RTTS * rtt_s(parts));
    measure_with_udp(parts, &part);
}

static void measure_tcp(struct parts *parts, enum direction direction)
{
    const struct check_options *options = job_options(parts->job);
    struct part part = check_tcp_part(parts, direction);
    if (options->time)
        part_set(&part, "time", "%.3f", nanos_to_seconds(options->time));
    if (options->light)
        parts_skip(parts, &part, "--light");
    else
        measure(parts, &part);
}

static void load_and_diagnose(struct parts *parts)
{
    enum direction first = parts_measure(parts, FORWARD) ? FORWARD : REVERSE;
    for (enum direction direction = first; direction < DIRECTIONS; direction++)
        measure_tcp(parts, direction);
    check_diagnose(parts);
}

/* What needs an idle path comes first, since a transfer can leave a queue behind. */
static void check_with_sonded(struct parts *parts)
{
    struct part trace = {&engine_trace, .direction = DIRECTIONS};
    part_set(&trace, "time", "%.3f", fmin(1.2 + 8 * rtt_s(parts), 15));
    measure(parts, &trace);
    measure_with_udp(parts, &(struct part){&engine_mtu, .direction = DIRECTIONS});
    enum direction first = parts_measure(parts, FORWARD) ? FORWARD : REVERSE;
    for (enum direction direction = first; direction < DIRECTIONS; direction++)
        measure_bandwidth(parts, direction);
    load_and_diagnose(parts);
}

/* False, with the part forgotten, if another way is worth a try. */
static bool measure_echoes(struct parts *parts)
{
    struct part echoes = rtt_part();
    part_set(&echoes, "icmp", "true");
    part_set(&echoes, "wait", "2"); /* a longer path is left to the handshakes */
    measure(parts, &echoes);
    if (record_get(parts->record, KEY_RTT) || parts->stopped)
        return true;
    parts_retract(parts);
    return false;
}

/* Echoes are often forbidden or filtered, but a closed port still answers a handshake. */
static void measure_rtt_alone(struct parts *parts, int port)
{
    if (measure_echoes(parts))
        return;
    struct part handshakes = {&engine_rtt, .direction = DIRECTIONS};
    part_set(&handshakes, "tcp", "%d", port);
    part_set(&handshakes, "packets", "10");
    measure(parts, &handshakes);
}

/* The probes that need no sonded. The trace sends what the host has just answered. */
static void survey_alone(struct parts *parts)
{
    json_t *record = parts->record;
    const json_t *rtt = record_get(record, KEY_RTT);
    struct part trace = {&engine_trace, .direction = FORWARD};
    if (record_text_is(rtt, KEY_METHOD, "tcp"))
        part_set(&trace, "tcp", "%d", address_port(&parts->session->peer));
    else if (rtt)
        part_set(&trace, "icmp", "true");
    measure(parts, &trace);
    struct part mtu = {&engine_mtu, .direction = FORWARD};
    part_set(&mtu, "icmp", "true");
    if (record_get(record, KEY_RTT) || record_get(record, KEY_FORWARD_HOP_COUNT))
        measure(parts, &mtu);
    else
        parts_skip(parts, &mtu, "the host does not answer");
    parts_skip(parts, &(struct part){&engine_abw, .direction = DIRECTIONS}, NO_SONDED);
}

static void check_alone(struct parts *parts, int port)
{
    const char *host = record_text_or(parts->record, KEY_TARGET, "HOST");
    bool needs_brackets = strchr(host, ':');
    finding_set_remedy(record_finding(parts->record, FINDING_NO_SONDED, DIRECTIONS),
                       "Run sonded on %s, with TCP and UDP port %d open. If it is not yours but "
                       "serves a large file, try: sonde check https://%s%s%s/FILE",
                       host, port, needs_brackets ? "[" : "", host, needs_brackets ? "]" : "");
    parts->alone = true;
    measure_rtt_alone(parts, port);
    survey_alone(parts);
    parts_skip(parts, &(struct part){&engine_tcp, .direction = DIRECTIONS}, NO_SONDED);
    diagnose_check(parts->record);
}

/* An iperf3 server takes a bare handshake for a test, so without echoes the RTT is left to TCP. */
static void check_with_iperf3(struct parts *parts)
{
    parts->alone = true;
    if (!measure_echoes(parts)) {
        parts->first = (struct failure){0};
        parts_skip(parts, &(struct part){&engine_rtt, .direction = DIRECTIONS}, "no ICMP echoes");
    }
    survey_alone(parts);
    load_and_diagnose(parts);
    parts->session->failure = parts->first;
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    struct parts parts = {
        .job = job, .session = session, .record = record, .began = clock_monotonic()};
    const struct check_options *options = job_options(job);
    if (options->iperf3) {
        if (job_has_no_key(job, session, "--iperf3"))
            check_with_iperf3(&parts);
        return;
    }
    session->holds_turn = true;
    struct part rtt = rtt_part();
    measure(&parts, &rtt);
    session->failure = parts.first;
    int port = address_port(&session->peer);
    if (recover_from_absent_server(session, record,
                                   "bandwidth and the reverse path are not measured")) {
        parts_retract(&parts);
        parts.stopped = NULL;
        check_alone(&parts, port);
    } else {
        session->failure = (struct failure){0};
        check_with_sonded(&parts);
    }
    session_disconnect(session);
    session->failure = parts.first;
}

const struct engine engine_check = {
    .name = "check",
    .summary = "why is my transfer slow: runs each probe, and gives causes and remedies",
    .options = OPTION_TABLE(rows, struct check_options),
    .conduct = conduct,
};
