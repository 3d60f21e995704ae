#include "probes/check/rules/causes.h"

#include "record/hosts.h"

/* A rate under this share of another's is much slower. */
static const double MUCH_SLOWER = 0.5;

/* What the TCP test found by itself. It has looked at both hosts and at the handshake. */
static enum judgement found_by_tcp(const struct path_case *path, enum finding_code code)
{
    if (case_finding(path, code))
        return CAUSE_SHOWN;
    return record_get(path->figures, KEY_SENDER) && record_get(path->figures, KEY_RECEIVER)
               ? CAUSE_RULED_OUT
               : CAUSE_UNTESTED;
}

#define FOUND_BY_TCP(function, code)                                                               \
    static enum judgement function(const struct path_case *path, unsigned *wanted)                 \
    {                                                                                              \
        *wanted |= 0;                                                                              \
        return found_by_tcp(path, code);                                                           \
    }

FOUND_BY_TCP(judge_options, FINDING_TCP_OPTIONS_STRIPPED)
FOUND_BY_TCP(judge_mss, FINDING_MSS_CLAMPED)
FOUND_BY_TCP(judge_host, FINDING_HOST_LIMITED)

/* A window that allows far more than the transfer got does not account for its rate. */
static enum judgement judge_window(const struct path_case *path, unsigned *wanted)
{
    *wanted |= 0;
    double allowed = record_number(case_finding(path, FINDING_WINDOW_LIMITED), KEY_ALLOWED_BPS);
    return case_throughput(path) < MUCH_SLOWER * allowed
               ? CAUSE_RULED_OUT
               : found_by_tcp(path, FINDING_WINDOW_LIMITED);
}

static enum judgement judge_remarking(const struct path_case *path, unsigned *wanted)
{
    const struct experiment_outcome *survey = &path->outcomes[EXPERIMENT_SURVEY];
    if (!path->diagnosis->dscp || !survey->worked || isnan(survey->udp.dscp))
        return CAUSE_UNTESTED;
    if (survey->udp.dscp == path->diagnosis->dscp)
        return CAUSE_RULED_OUT;
    *wanted |= WANT(UNMARKED);
    return CAUSE_SHOWN;
}

static void name_remarking(struct path_case *path)
{
    json_t *finding =
        record_add_finding(path->record, FINDING_DSCP_REMARKED, path->direction,
                           "Packets that are sent with DSCP %d arrive with DSCP %.0f.",
                           path->diagnosis->dscp, path->outcomes[EXPERIMENT_SURVEY].udp.dscp);
    double unmarked = case_tcp_bps(path, EXPERIMENT_UNMARKED);
    if (isfinite(unmarked))
        finding_add_sentence(finding, "TCP gets %s with the mark and %s without.",
                             rate_phrase(case_throughput(path)).text, rate_phrase(unmarked).text);
    bool costly = case_throughput(path) < MUCH_SLOWER * unmarked;
    if (costly)
        record_set(finding, KEY_COST_RATIO, 1 - case_throughput(path) / unmarked);
    finding_set_remedy(finding, "Ask the operator which classes it accepts.%s",
                       costly ? " Until then, send this traffic unmarked." : "");
}

/* A host's own limit varies too much from run to run to be compared. */
static enum judgement judge_family(const struct path_case *path, unsigned *wanted)
{
    /* The slower direction goes first, since there may be no time for both. */
    const struct path_case *back = case_opposite(path);
    if (!(case_throughput(path) > case_throughput(back)) ||
        back->outcomes[EXPERIMENT_FAMILY].tried || case_is_slow(path))
        *wanted |= WANT(FAMILY);
    const json_t *other = path->outcomes[EXPERIMENT_FAMILY].tcp;
    double ratio = case_tcp_bps(path, EXPERIMENT_FAMILY) / case_throughput(path);
    const json_t *slower = ratio < 1 ? other : path->figures;
    if (isnan(ratio) || !record_text(slower, METRIC_LIMITED_BY) ||
        record_flag(slower, METRIC_LOWER_BOUND))
        return CAUSE_UNTESTED;
    /* A rate that has not settled can differ from the next test's by half. */
    double least = json_is_false(record_get(slower, KEY_SETTLED)) ? MUCH_SLOWER / 2 : MUCH_SLOWER;
    return fmin(ratio, 1 / ratio) < least ? CAUSE_SHOWN : CAUSE_RULED_OUT;
}

static void name_family(struct path_case *path)
{
    bool is_ipv4 = record_text_is(path->record, KEY_FAMILY, "ipv4");
    double own = case_throughput(path);
    double other = case_tcp_bps(path, EXPERIMENT_FAMILY);
    json_t *finding = record_add_finding(
        path->record, FINDING_FAMILY_DIFFERS, path->direction,
        "TCP gets %s over IPv4 and %s over IPv6. The other figures are of IPv%d.",
        rate_phrase(is_ipv4 ? own : other).text, rate_phrase(is_ipv4 ? other : own).text,
        is_ipv4 ? 4 : 6);
    if (own < other)
        record_set(finding, KEY_COST_RATIO, 1 - own / other);
    int slower = (own < other) == is_ipv4 ? 4 : 6;
    finding_set_remedy(finding, "Use IPv%d until IPv%d is mended.%s", 10 - slower, slower,
                       own < other ? ""
                       : is_ipv4   ? " sonde check -6 looks for its fault."
                                   : " sonde check -4 looks for its fault.");
}

/* A limit for some traffic comes before one for all, which its trains would look like; a limiter
 * before the loss that it causes; and all of them before a window, which a queue or a recovery
 * can seem to fill. */
static const struct cause_row causes[] = {
    {FINDING_MTU_BLACK_HOLE, false, "an MTU black hole", judge_black_hole, name_black_hole},
    {FINDING_DSCP_REMARKED, false, "DSCP remarking", judge_remarking, name_remarking},
    {FINDING_TCP_OPTIONS_STRIPPED, false, "stripped TCP options", judge_options, NULL},
    {FINDING_PROTOCOL_LIMIT, true, "a limit on TCP or UDP", judge_protocol_limit,
     name_protocol_limit},
    {FINDING_PER_FLOW_LIMIT, true, "a per-flow limit", judge_per_flow_limit, name_per_flow_limit},
    {FINDING_SHAPER, true, "a policer or shaper", judge_rate_limit, name_rate_limit},
    {FINDING_UNEVEN_PATHS, true, "a bad ECMP or LAG member", judge_uneven_paths, name_uneven_paths},
    {FINDING_LOSS_LIMITED, true, "packet loss", judge_loss, name_loss},
    {FINDING_MSS_CLAMPED, true, NULL, judge_mss, NULL},
    {FINDING_WINDOW_LIMITED, false, "socket buffers", judge_window, NULL},
    {FINDING_HOST_LIMITED, false, "a busy host", judge_host, NULL},
    {FINDING_FAMILY_DIFFERS, false, "a slow address family", judge_family, name_family},
};

const struct cause_row *cause_at(size_t index)
{
    return index < COUNT_OF(causes) ? &causes[index] : NULL;
}
