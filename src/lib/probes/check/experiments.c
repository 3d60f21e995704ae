#include "probes/check/experiments.h"

#include "base/debug.h"
#include "base/units.h"
#include "net/clock.h"
#include "probes/check/rules/diagnosis.h"
#include "probes/check/rules/retest.h"
#include "probes/check/rules/rules.h"
#include "probes/check/survey/survey.h"
#include "probes/host/host.h"
#include "probes/tcp/black_hole.h"
#include "probes/tcp/estimate/plateau.h"
#include "probes/tcp/tcp.h"
#include "session/lifecycle.h"

#include <stdlib.h>

/* A transfer that is still unsteady by then is left to the longer experiment. */
#define TCP_LEAST_PATIENCE (2 * SECOND)
enum { TCP_PATIENCE_RTTS = 24 };

/* Seconds into the check: a later retest would take it past half a minute. */
#define LATEST_RETEST 24.0

static const unsigned UDP_EXPERIMENTS = 1U << EXPERIMENT_BLACK_HOLE_HOP | 1U << EXPERIMENT_SURVEY |
                                        1U << EXPERIMENT_OVERLOAD | 1U << EXPERIMENT_LOSS_HOP |
                                        1U << EXPERIMENT_LOSS_HOP_AGAIN;

static double elapsed_s(const struct parts *parts)
{
    return nanos_to_seconds(clock_monotonic() - parts->began) -
           fmax(record_number(parts->record, METRIC_QUEUED_S), 0);
}

struct part check_tcp_part(const struct parts *parts, enum direction direction)
{
    const struct check_options *options = job_options(parts->job);
    struct part part = {&engine_tcp, .direction = direction};
    if (options->iperf3)
        part_set(&part, "iperf3", "true");
    nanos rtt = parts->session->rtt;
    nanos patience = MIN(MAX(TCP_LEAST_PATIENCE, TCP_PATIENCE_RTTS * rtt), plateau_patience(rtt));
    if (rtt > 0 && !options->time)
        part_set(&part, "patience", "%.3f", nanos_to_seconds(patience));
    part_set(&part, "interval", "0");
    if (options->congestion)
        part_set(&part, "congestion", "%s", options->congestion);
    if (options->streams)
        part_set(&part, "streams", "%d", (int)options->streams);
    /* Without a sonded only the forward MTU is known, and it stands for both. */
    enum direction sized = parts->alone ? FORWARD : direction;
    double mtu = record_number(record_figures(parts->record, sized), METRIC_MTU_BYTES);
    if (record_finding(parts->record, FINDING_MTU_BLACK_HOLE, sized))
        part_set(&part, "mss", "%.0f", tcp_mss_for(parts->session, mtu));
    return part;
}

static void debug_outcome(enum direction direction, const struct experiment_outcome *outcome)
{
    const struct arrivals *udp = &outcome->udp;
    DEBUG_DECISION("check: %s: UDP at %s lost %.0f of %.0f (%.0f with no queue, %.0f in the "
                   "hosts); in the end %s arrived behind a queue of %s; bucket %s",
                   direction_name(direction), rate_phrase(udp->sent_bps).text, udp->lost, udp->sent,
                   udp->lost_unqueued, udp->host_dropped, rate_phrase(udp->late_bps).text,
                   time_phrase(udp->late_queue).text, rate_phrase(udp->bucket_bps).text);
    for (size_t i = 0; i < outcome->hops.count; i++) {
        const struct hop_answers *hop = &outcome->hops.routers[i];
        DEBUG_STEP("check: hop %zu answered %.0f of %.0f when idle, and then %.0f of %.0f behind a "
                   "queue of %s",
                   i + 1, hop->idle_answered, hop->idle_sent, hop->answered, hop->sent,
                   time_phrase(hop->queue).text);
    }
}

static void run_survey(struct parts *parts, struct diagnosis *diagnosis,
                       const struct experiment *experiment, enum direction direction)
{
    struct part part = {&engine_survey, direction, .purpose = experiment_name(experiment->kind)};
    part_set(&part, "forward-rate", "%.0f", experiment->rate_bps[FORWARD]);
    part_set(&part, "reverse-rate", "%.0f", experiment->rate_bps[REVERSE]);
    part_set(&part, "time", "%.3f", experiment->seconds);
    part_set(&part, "size", "%.0f", experiment->size);
    part_set(&part, "flows", "%d", experiment->streams);
    part_set(&part, "mixed", "%s", experiment->mixed ? "true" : "false");
    if (experiment->routers) {
        part_set(&part, "routers", "%zu", experiment->routers);
        part_set(&part, "probe-size", "%.0f", experiment->probe_size);
        part_set(&part, "probe-gap", "%.4f", experiment->probe_gap);
        part_set(&part, "probe-time", "%.3f", experiment->probe_seconds);
    }
    json_t *own = parts_run(parts, &part);
    /* An older sonded knows no surveys, and a blocked flow would fail them all as slowly. */
    if (record_get(own, KEY_ERROR) && !record_text_is(own, KEY_ERROR_CODE, cause_code(CAUSE_LIMIT)))
        diagnosis->possible &= ~UDP_EXPERIMENTS;
    for (enum direction way = FORWARD; way < DIRECTIONS && !record_get(own, KEY_ERROR); way++) {
        struct experiment_outcome *outcome = &diagnosis->cases[way].outcomes[experiment->kind];
        struct fields fields = {record_figures(own, way), NULL};
        if (!fields.object)
            continue;
        outcome->worked = true;
        outcome->udp = arrivals_from_json(&fields);
        hop_table_from_json(&fields, &outcome->hops);
        debug_outcome(way, outcome);
    }
    json_decref(own);
}

static void run_transfer(struct parts *parts, struct diagnosis *diagnosis,
                         const struct experiment *experiment, enum direction direction)
{
    struct part part = check_tcp_part(parts, direction);
    part.purpose = experiment_name(experiment->kind);
    double rtt = nanos_to_seconds(parts->session->rtt);
    if (experiment->kind == EXPERIMENT_STREAMS) {
        part_set(&part, "streams", "%d", experiment->streams);
    } else if (experiment->kind == EXPERIMENT_LONGER) {
        part_set(&part, "omit", "%.3f", experiment->seconds / 2);
        part_set(&part, "time", "%.3f", experiment->seconds / 2);
    } else if (experiment->kind == EXPERIMENT_UNMARKED) {
        part_set(&part, "dscp", "0");
        part_set(&part, "tos", "0");
    } else if (experiment->kind == EXPERIMENT_QUEUE) {
        /* BBR never fills a queue, and CUBIC takes longer to than a quick test lasts. Reno's slow
         * start does so at once, and every host allows it. */
        part_set(&part, "congestion", "reno");
        part_set(&part, "streams", "4");
        part_set(&part, "omit", "%.3f", 0.35 + 8 * rtt);
        part_set(&part, "time", "%.3f", 0.2 + 2 * rtt);
    } else {
        part_set(&part, address_is_ipv4(&parts->session->peer) ? "ipv6" : "ipv4", "true");
        part_set(&part, "silence", "2");
        part_set(&part, "max-wait", "1");
        part.has_own_connection = true;
    }
    json_t *own = parts_run(parts, &part);
    json_t *figures = record_get(own, KEY_ERROR) ? NULL : record_figures(own, direction);
    diagnosis->cases[direction].outcomes[experiment->kind].tcp = json_incref(figures);
    if (experiment->kind == EXPERIMENT_QUEUE)
        record_set(record_make_figures(parts->record, direction), METRIC_STRESSED_RTT_S,
                   record_number(figures, METRIC_RTT_MEAN_S));
    /* Most names have one family, which is not worth a line. */
    if (part.has_own_connection &&
        record_text_is(own, KEY_ERROR_CODE, cause_code(CAUSE_UNKNOWN_HOST))) {
        parts_retract(parts);
        diagnosis->possible &= ~(1U << EXPERIMENT_FAMILY);
    }
    json_decref(own);
}

static void retest_once(struct parts *parts, double extra_seconds)
{
    json_t *finding = retest_candidate(parts->record);
    const struct check_options *options = job_options(parts->job);
    if (!finding || parts->stopped || elapsed_s(parts) > LATEST_RETEST + extra_seconds)
        return;
    struct part audit = {&engine_host, .direction = FORWARD, .purpose = "limits"};
    part_set(&audit, "rtt", "1ms"); /* unused, and giving one saves measuring it */
    json_t *hosts = parts->alone ? NULL : parts_run(parts, &audit);

    struct retest retest = retest_plan(parts->record, finding, hosts);
    retest.streams = MIN(retest.streams * MAX(options->streams, 1), DIAGNOSIS_MOST_STREAMS);
    struct part part = check_tcp_part(parts, retest.direction);
    part.purpose = "retest";
    part_set(&part, "streams", "%d", (int)retest.streams);
    if (retest.window_bytes > 0)
        part_set(&part, "window", "%.0f", retest.window_bytes);
    json_t *own = parts_run(parts, &part);
    if (!record_get(own, KEY_ERROR))
        retest_conclude(parts->record, &retest, record_figures(own, retest.direction), hosts);
    json_decref(own);
    json_decref(hosts);
}

static unsigned possible_experiments(const struct parts *parts)
{
    const struct check_options *options = job_options(parts->job);
    const struct settings *settings = job_settings(parts->job);
    const char *target = record_text_or(parts->record, KEY_TARGET, "");
    bool one_family =
        settings->ipv4 || settings->ipv6 || settings->bind || address_is_valid(target);
    unsigned possible = options->light ? 1U << EXPERIMENT_BLACK_HOLE_HOP : ~0U;
    possible &= parts->alone || parts->udp_blocked ? ~UDP_EXPERIMENTS : ~0U;
    return possible & (parts->alone || one_family ? ~(1U << EXPERIMENT_FAMILY) : ~0U);
}

void check_diagnose(struct parts *parts)
{
    const struct check_options *options = job_options(parts->job);
    struct diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis) {
        failure_set_errno(&parts->first, "cannot make a diagnosis");
        return;
    }
    diagnosis->record = parts->record;
    diagnosis->possible = possible_experiments(parts);
    diagnosis->streams = (int)MAX(options->streams, 1);
    diagnosis->dscp = settings_tos(job_settings(parts->job)) >> 2;
    /* On a longer path than 150 ms the probes alone take the time that a check is meant to. */
    diagnosis->extra_seconds = DIRECTIONS * nanos_to_seconds(options->time) +
                               100 * fmax(nanos_to_seconds(parts->session->rtt) - 0.15, 0);
    diagnose_transfers(parts->record, (size_t)diagnosis->streams);
    struct experiment experiment;
    while (diagnosis_next(diagnosis, elapsed_s(parts), &experiment) && !parts->stopped) {
        enum direction direction = !experiment.directions[FORWARD]  ? REVERSE
                                   : experiment.directions[REVERSE] ? DIRECTIONS
                                                                    : FORWARD;
        (UDP_EXPERIMENTS & 1U << experiment.kind ? run_survey : run_transfer)(
            parts, diagnosis, &experiment, direction);
    }
    diagnosis_conclude(diagnosis);
    retest_once(parts, diagnosis->extra_seconds);
    free(diagnosis);
}
