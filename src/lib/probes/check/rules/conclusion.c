/* From the judgements to the record. */
#include "base/debug.h"
#include "base/text.h"
#include "probes/check/rules/causes.h"
#include "probes/check/rules/rules.h"
#include "probes/tcp/rules/path.h"

#include <stdlib.h>

enum { MOST_CAUSES = 16 };

static void withdraw_cause(const struct path_case *path, enum finding_code code)
{
    case_withdraw(path, code);
    if (code != FINDING_SHAPER)
        return;
    case_withdraw(path, FINDING_POLICER);
    json_object_del(path->figures, key_path(METRIC_BUCKET_BYTES));
}

/* The longer transfer is the better figure, and its findings are the experiments' to make. */
static void take_longer_transfer(struct path_case *path)
{
    json_t *longer = path->outcomes[EXPERIMENT_LONGER].tcp;
    if (!longer)
        return;
    json_object_del(path->figures, key_path(KEY_SETTLED));
    json_object_del(path->figures, key_path(METRIC_LIMITED_BY));
    json_object_del(longer, key_path(METRIC_CAPACITY_BPS));
    json_object_del(longer, key_path(METRIC_BUCKET_BYTES));
    json_object_update(path->figures, longer);
}

static void add_figures(struct path_case *path)
{
    const struct arrivals *survey = case_udp(path, EXPERIMENT_SURVEY);
    if (survey) {
        record_set(path->figures, KEY_SURVEY_SENT_BPS, survey->sent_bps);
        record_set_count(path->figures, KEY_SURVEY_SENT, (int64_t)survey->sent);
        record_set_count(path->figures, KEY_SURVEY_LOST, (int64_t)survey->lost);
    }
    struct place place = case_bottleneck(path);
    if (place.by == place.after + 1) {
        record_set_count(path->figures, METRIC_BOTTLENECK_HOP, (int64_t)place.by);
        record_set_text(path->figures, METRIC_BOTTLENECK_ADDRESS, case_address(path, &place));
    }
    const json_t *streams = path->outcomes[EXPERIMENT_STREAMS].tcp;
    if (streams) {
        double bps = case_tcp_bps(path, EXPERIMENT_STREAMS);
        record_set_count(path->figures, KEY_RETEST_STREAMS,
                         (int64_t)json_array_size(record_get(streams, METRIC_STREAMS)));
        record_set(path->figures, METRIC_RETEST_THROUGHPUT_BPS, bps);
        record_set(path->figures, METRIC_RETEST_GAIN_RATIO, bps / case_throughput(path));
    }
}

/* Whether the rate is still far below what the findings that set a rate allow. */
static bool name_causes(struct path_case *path)
{
    enum judgement judgements[MOST_CAUSES] = {CAUSE_UNTESTED};
    unsigned wanted = 0;
    for (size_t i = 0; cause_at(i); i++)
        judgements[i] = cause_at(i)->judge(path, &wanted);
    add_figures(path);
    take_longer_transfer(path);
    bool rate_is_set = false;
    for (size_t i = 0; cause_at(i); i++) {
        const struct cause_row *cause = cause_at(i);
        static const char *const words[] = {"not tested", "ruled out", "shown"};
        DEBUG_DECISION("check: %s: %s: %s", direction_name(path->direction),
                       cause->name ? cause->name : "a clamped MSS", words[judgements[i]]);
        bool outranked = rate_is_set && cause->sets_rate;
        if (judgements[i] == CAUSE_SHOWN && !outranked && cause->name_it)
            cause->name_it(path);
        if (judgements[i] != CAUSE_SHOWN || outranked)
            withdraw_cause(path, cause->code);
        if (judgements[i] == CAUSE_RULED_OUT && cause->name) {
            if (!record_get(path->figures, KEY_RULED_OUT))
                record_set_json(path->figures, KEY_RULED_OUT, json_array());
            json_array_append_new(record_get(path->figures, KEY_RULED_OUT),
                                  json_string(cause->name));
        }
        /* A limiter explains only a transfer that reaches it, or that its drops hold back. */
        bool reached = cause->code != FINDING_SHAPER || !case_is_slow(path) ||
                       case_finding(path, FINDING_POLICER);
        rate_is_set |= judgements[i] == CAUSE_SHOWN && cause->sets_rate && reached;
    }
    return rate_is_set;
}

static void name_unexplained(struct path_case *path)
{
    json_t *finding = record_add_finding(
        path->record, FINDING_UNEXPLAINED, path->direction,
        "TCP gets %s where %s is available, and no cause that was tested accounts for that.",
        rate_phrase(case_throughput(path)).text, rate_at(path->figures, METRIC_AVAILABLE_BPS).text);
    struct text list = {0};
    json_each (i, name, record_get(path->figures, KEY_RULED_OUT))
        text_add(&list, "%s%s", i ? ", " : "", json_string_value(name));
    if (list.length)
        finding_add_sentence(finding, "Ruled out: %s.", list.data);
    free(list.data);
    double streams = case_tcp_bps(path, EXPERIMENT_STREAMS);
    if (isfinite(streams))
        finding_add_sentence(finding, "%.0f streams get %s.",
                             record_number(path->figures, KEY_RETEST_STREAMS),
                             rate_phrase(streams).text);
    finding_set_remedy(finding,
                       "Run sonde check -t 30 for a longer look, with -C %s for another congestion "
                       "control, and against a host halfway along the route. A capture at the "
                       "sender, read by sonde-flow, shows what TCP met.",
                       tcp_heeds_loss(path->figures) ? "bbr" : "cubic");
}

/* TCP cannot pass the capacity, so the trains must have read it too low. */
static void correct_capacity(struct path_case *path)
{
    double least = case_throughput(path) / TCP_PAYLOAD_SHARE;
    double most =
        fmax(case_number(path, METRIC_CAPACITY_BPS), case_number(path, METRIC_CAPACITY_HIGH_BPS));
    if (least > 1.1 * most && !case_finding(path, FINDING_SHAPER) &&
        !case_finding(path, FINDING_POLICER))
        case_raise_capacity(path, least);
}

/* Traffic that takes 70% of a link keeps a quarter of it even against an overload. */
static void verify_congestion(struct path_case *path)
{
    const struct arrivals *overload = case_udp(path, EXPERIMENT_OVERLOAD);
    if (overload && overload->late_bps > 0.9 * case_number(path, METRIC_CAPACITY_BPS))
        case_withdraw(path, FINDING_CONGESTED);
}

void diagnosis_conclude(struct diagnosis *diagnosis)
{
    bool explained[DIRECTIONS] = {false};
    for (struct path_case *path = diagnosis->cases; path < diagnosis->cases + DIRECTIONS; path++) {
        if (!path->figures)
            continue;
        explained[path->direction] = name_causes(path);
        correct_capacity(path);
    }
    diagnose_links(diagnosis->record);
    for (struct path_case *path = diagnosis->cases; path < diagnosis->cases + DIRECTIONS; path++) {
        verify_congestion(path);
        if (path->figures && !explained[path->direction] && case_is_slow(path) &&
            !case_has_cause(path))
            name_unexplained(path);
        for (enum experiment_kind kind = 0; kind < EXPERIMENTS; kind++)
            json_decref(path->outcomes[kind].tcp);
    }
    rank_findings(diagnosis->record);
}
