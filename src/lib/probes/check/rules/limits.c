/* Rate limits that someone has configured: for one protocol, for each flow, or for everything.
 * Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */
#include "probes/check/rules/causes.h"
#include "probes/tcp/rules/path.h"

/* Rates that differ by more than this factor differ for a reason; within AGREEING they are one. */
static const double CLEARLY = 1.5;
static const double AGREEING = 1.25;

static bool agree(double one, double other)
{
    return one < AGREEING * other && other < AGREEING * one;
}

/* The rate at which UDP in one flow was held, by a limiter or by a link. */
static double udp_ceiling(const struct path_case *path)
{
    double limit = case_rate_limit(path).bps;
    bool exact = !record_flag(path->figures, METRIC_CAPACITY_LOWER_BOUND);
    return isfinite(limit) || !exact ? limit
                                     : fmax(case_number(path, METRIC_CAPACITY_BPS),
                                            case_number(path, METRIC_CAPACITY_HIGH_BPS));
}

static bool tcp_got_more(const struct path_case *path)
{
    return case_throughput(path) > CLEARLY * udp_ceiling(path);
}

/* A bucket may be larger than it seemed, so only a transfer that follows its draining has surely
 * met the limit. That is the longer one, of which the first half does not count. */
static bool tcp_outlasted_bucket(const struct path_case *path)
{
    return isnan(case_rate_limit(path).bps) || path->outcomes[EXPERIMENT_LONGER].tcp;
}

static bool udp_found_room(const struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    return case_is_slow(path) && !case_finding(path, FINDING_TCP_OPTIONS_STRIPPED) &&
           record_text_is(path->figures, METRIC_LIMITED_BY, "path") && survey &&
           survey->late_bps > CLEARLY * case_throughput(path) &&
           survey->late_bps * AGREEING > survey->sent_bps && survey->late_queue < LEAST_QUEUE * 2;
}

/* TCP met a queue or a policer of its own. */
static bool tcp_is_held(const struct path_case *path)
{
    return udp_found_room(path) &&
           (tcp_met_queue(path->record, path->figures) || case_finding(path, FINDING_POLICER));
}

enum judgement judge_protocol_limit(const struct path_case *path, unsigned *wanted)
{
    *wanted |= WANT(SURVEY);
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    if (tcp_got_more(path)) {
        *wanted |= WANT(OVERLOAD) | (tcp_outlasted_bucket(path) ? 0 : WANT(LONGER));
        const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
        if (!overload || !tcp_outlasted_bucket(path))
            return CAUSE_UNTESTED;
        return overload->late_bps < AGREEING * udp_ceiling(path) ? CAUSE_SHOWN : CAUSE_RULED_OUT;
    }
    if (!tcp_is_held(path) && !(udp_found_room(path) && case_only_tcp_loses(path)))
        return survey || !case_is_slow(path) ? CAUSE_RULED_OUT : CAUSE_UNTESTED;
    *wanted |= WANT(STREAMS);
    double streams = case_tcp_bps(path, EXPERIMENT_STREAMS);
    if (isnan(streams))
        return CAUSE_UNTESTED;
    /* Under loss the gain is in proportion. A policer leaves some, since one stream cannot fill it.
     */
    double times = (double)json_array_size(
                       record_get(path->outcomes[EXPERIMENT_STREAMS].tcp, METRIC_STREAMS)) /
                   path->diagnosis->streams;
    return streams < fmax(CLEARLY, times / 3) * case_throughput(path) &&
                   CLEARLY * streams < survey->late_bps
               ? CAUSE_SHOWN
               : CAUSE_RULED_OUT;
}

void case_raise_capacity(struct path_case *path, double bps)
{
    static const enum key of_trains[] = {METRIC_CAPACITY_LOW_BPS,   METRIC_CAPACITY_HIGH_BPS,
                                         METRIC_AVAILABLE_HIGH_BPS, METRIC_AVAILABLE_LOW_BPS,
                                         METRIC_CROSS_BPS,          METRIC_BUCKET_BYTES,
                                         METRIC_TESTED_BURST_BYTES};
    for (size_t i = 0; i < COUNT_OF(of_trains); i++)
        json_object_del(path->figures, key_path(of_trains[i]));
    record_set(path->figures, METRIC_CAPACITY_BPS, bps);
    record_set(path->figures, METRIC_AVAILABLE_BPS, bps);
    record_set_flag(path->figures, METRIC_CAPACITY_LOWER_BOUND, true);
}

void name_protocol_limit(struct path_case *path)
{
    struct phrase tcp = rate_phrase(case_throughput(path));
    if (tcp_got_more(path)) {
        json_t *finding = record_add_finding(
            path->record, FINDING_PROTOCOL_LIMIT, path->direction,
            "UDP is limited to %s in any number of flows, while TCP gets %s.",
            rate_phrase(case_udp(path, EXPERIMENT_OVERLOAD)->late_bps).text, tcp.text);
        case_place(path, finding, case_bottleneck(path));
        finding_set_remedy(finding, "TCP transfers are not affected, but QUIC, VPNs and media are. "
                                    "Ask the operator about a rate limit on UDP.");
        case_raise_capacity(path, case_throughput(path) / TCP_PAYLOAD_SHARE);
        return;
    }
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    json_t *finding = record_add_finding(
        path->record, FINDING_PROTOCOL_LIMIT, path->direction,
        "TCP is limited to %s, and to %s with more streams, while UDP at %s got through with %s "
        "loss.",
        tcp.text, rate_phrase(case_tcp_bps(path, EXPERIMENT_STREAMS)).text,
        rate_phrase(survey->late_bps).text, percent_phrase(survey->lost / survey->sent).text);
    finding_set_remedy(finding, "Host tuning and parallel streams will not help. Ask the operator "
                                "about a QoS class, firewall or proxy that limits TCP.");
    record_set(finding, KEY_COST_RATIO, 1 - case_throughput(path) / room_for_tcp(path->figures));
    if (case_number(path, METRIC_CAPACITY_BPS) < survey->late_bps)
        case_raise_capacity(path, survey->late_bps);
}

static bool flows_got_more(const struct path_case *path)
{
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    return overload && overload->late_bps > AGREEING * udp_ceiling(path) &&
           case_throughput(path) < AGREEING * udp_ceiling(path) * path->diagnosis->streams;
}

/* Loss and small windows also give each stream the same, but hold no UDP flow, and fill no queue.
 */
enum judgement judge_per_flow_limit(const struct path_case *path, unsigned *wanted)
{
    *wanted |= WANT(OVERLOAD);
    if (!flows_got_more(path) && !tcp_is_held(path))
        return case_udp(path, EXPERIMENT_OVERLOAD) ? CAUSE_RULED_OUT : CAUSE_UNTESTED;
    *wanted |= WANT(STREAMS);
    const json_t *test = path->outcomes[EXPERIMENT_STREAMS].tcp;
    if (!test)
        return CAUSE_UNTESTED;
    double each = case_throughput(path) / path->diagnosis->streams;
    size_t alike = 0;
    json_each (i, stream, record_get(test, METRIC_STREAMS))
        alike += agree(record_number(stream, METRIC_THROUGHPUT_BPS), each);
    return 2 * alike >= json_array_size(record_get(test, METRIC_STREAMS)) &&
                   case_tcp_bps(path, EXPERIMENT_STREAMS) > CLEARLY * case_throughput(path)
               ? CAUSE_SHOWN
               : CAUSE_RULED_OUT;
}

void name_per_flow_limit(struct path_case *path)
{
    size_t streams =
        json_array_size(record_get(path->outcomes[EXPERIMENT_STREAMS].tcp, METRIC_STREAMS));
    double total = case_tcp_bps(path, EXPERIMENT_STREAMS);
    json_t *finding =
        record_add_finding(path->record, FINDING_PER_FLOW_LIMIT, path->direction,
                           "Each flow is limited to about %s, and %zu streams together get %s.",
                           rate_phrase(case_throughput(path) / path->diagnosis->streams).text,
                           streams, rate_phrase(total).text);
    finding_set_remedy(finding,
                       "Use more parallel streams (-P %zu or more), or ask the operator about a "
                       "per-flow rate limit.",
                       streams);
    record_set(finding, KEY_COST_RATIO, 1 - case_throughput(path) / total);
    if (case_number(path, METRIC_CAPACITY_BPS) < total)
        case_raise_capacity(path, total / TCP_PAYLOAD_SHARE);
}

/* A limiter delivers the same rate whatever is offered, where loss or load would take a share. */
enum judgement judge_rate_limit(const struct path_case *path, unsigned *wanted)
{
    *wanted |= WANT(SURVEY);
    struct rate_limit limit = case_rate_limit(path);
    if (isnan(limit.bps))
        return case_udp(path, EXPERIMENT_SURVEY) && !case_finding(path, FINDING_SHAPER)
                   ? CAUSE_RULED_OUT
                   : CAUSE_UNTESTED;
    *wanted |= WANT(OVERLOAD);
    if (case_throughput(path) > AGREEING * limit.bps)
        *wanted |= WANT(LONGER);
    if (tcp_got_more(path))
        return CAUSE_UNTESTED;
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    if (!overload)
        return limit.from_trains ? CAUSE_SHOWN : CAUSE_UNTESTED;
    if (limit.from_trains)
        return overload->late_bps < AGREEING * limit.bps ? CAUSE_SHOWN : CAUSE_RULED_OUT;
    if (agree(overload->late_bps, limit.bps) || agree(overload->bucket_bps, limit.bps))
        return CAUSE_SHOWN;
    /* An overload that passed whole may have been too short for the bucket. */
    return agree(overload->late_bps, overload->sent_bps) ? CAUSE_UNTESTED : CAUSE_RULED_OUT;
}

static json_t *add_rate_limit(struct path_case *path, struct rate_limit limit)
{
    json_t *finding = record_add_finding(
        path->record, limit.drops ? FINDING_POLICER : FINDING_SHAPER, path->direction,
        "A %s what exceeds %s. Short bursts pass at %s%s%s.",
        limit.drops ? "policer drops" : "shaper queues", rate_phrase(limit.bps).text,
        rate_at(path->figures, METRIC_CAPACITY_BPS).text,
        isnan(limit.bytes) ? "" : ", until they have emptied its bucket of at least ",
        isnan(limit.bytes) ? "" : size_phrase(limit.bytes).text);
    return finding;
}

/* A bucket that the trains did not empty has let them read the wire. */
static void lower_capacity(struct path_case *path, struct rate_limit limit)
{
    case_raise_capacity(path, limit.bps);
    json_object_del(path->figures, key_path(METRIC_CAPACITY_LOWER_BOUND));
    record_set(path->figures, METRIC_AVAILABLE_LOW_BPS, limit.bps / 1.05);
    record_set(path->figures, METRIC_AVAILABLE_HIGH_BPS, limit.bps * 1.05);
    record_set(path->figures, METRIC_BUCKET_BYTES, limit.bytes);
}

void name_rate_limit(struct path_case *path)
{
    struct rate_limit limit = case_rate_limit(path);
    /* The first transfer met a full bucket, and the survey what was left of it. */
    limit.bytes = fmax(limit.bytes, path->first_bytes - limit.bps / 8 * path->first_seconds);
    json_t *finding = limit.from_trains
                          ? case_finding(path, limit.drops ? FINDING_POLICER : FINDING_SHAPER)
                          : add_rate_limit(path, limit);
    if (case_number(path, METRIC_AVAILABLE_BPS) > AGREEING * limit.bps)
        lower_capacity(path, limit);
    case_place(path, finding, case_bottleneck(path));
    finding_set_remedy(
        finding, "This rate limit is configured: ask the link's operator to raise it.%s",
        limit.drops ? " Until then, pace transfers just below it, so that they lose nothing." : "");
}
