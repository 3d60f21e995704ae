#include "probes/check/rules/rules.h"

#include "base/units.h"
#include "probes/tcp/rules/path.h"
#include "record/findings.h"
#include "record/hosts.h"

/* Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */

#define CONGESTED_SHARE 0.7
#define AGREEING_SHARE 0.15 /* of the capacity, between TCP's rate and the available bandwidth */
#define ASYMMETRIC_FACTOR 4
#define FULL_SHARE 0.85 /* of the capacity: headers take most of the rest */

static double exact_capacity(const json_t *figures)
{
    return record_flag(figures, METRIC_CAPACITY_LOWER_BOUND)
               ? NAN
               : record_number(figures, METRIC_CAPACITY_BPS);
}

bool queue_is_untested(const json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    bool overflowed_early = record_number(figures, METRIC_CONGESTION_EVENTS) > 0 &&
                            !rtt_is_bloated(record, record_number(figures, METRIC_RTT_MAX_S));
    return record_text_is(figures, METRIC_LIMITED_BY, "path") && !overflowed_early &&
           !rtt_is_bloated(record, record_number(figures, METRIC_LOADED_RTT_S));
}

/* A nearly full link gives a wide range, but a transfer that gets what was estimated confirms it,
 * unless loss explains that rate as well. */
static bool surely_has_little_room(json_t *record, enum direction direction, double capacity)
{
    const json_t *figures = record_figures(record, direction);
    double gap = record_number(figures, METRIC_THROUGHPUT_BPS) -
                 record_number(figures, METRIC_AVAILABLE_BPS);
    return record_number(figures, METRIC_AVAILABLE_HIGH_BPS) < capacity / 2 ||
           (record_text_is(figures, METRIC_LIMITED_BY, "path") &&
            fabs(gap) < AGREEING_SHARE * capacity &&
            !record_finding(record, FINDING_LOSS_LIMITED, direction));
}

static void find_congested(json_t *record, enum direction direction)
{
    const json_t *figures = record_figures(record, direction);
    double capacity = exact_capacity(figures);
    double cross = record_number(figures, METRIC_CROSS_BPS);
    /* Other traffic that gives way to a transfer at once does not slow it. */
    bool gave_way = record_number(figures, METRIC_THROUGHPUT_BPS) > capacity / 2;
    if (gave_way || !(cross >= CONGESTED_SHARE * capacity &&
                      surely_has_little_room(record, direction, capacity)))
        return;
    json_t *finding = record_add_finding(
        record, FINDING_CONGESTED, direction,
        "Cross traffic uses %s of the %s (%.0f%%) and leaves %s.", rate_phrase(cross).text,
        rate_phrase(capacity).text, 100 * cross / capacity,
        rate_phrase(record_number(figures, METRIC_AVAILABLE_BPS)).text);
    finding_set_remedy(finding, "Host tuning will not help. Transfer at a quieter time, which "
                                "sonde-abw --every 5min can find, or move traffic off the link.");
}

static void find_asymmetric(json_t *record, enum direction direction)
{
    double slow = exact_capacity(record_figures(record, direction));
    const json_t *other = record_figures(record, direction == FORWARD ? REVERSE : FORWARD);
    double fast = record_number(other, METRIC_CAPACITY_BPS);
    if (!(fast >= ASYMMETRIC_FACTOR * slow) || record_finding(record, FINDING_SHAPER, direction) ||
        record_finding(record, FINDING_POLICER, direction) ||
        record_number(record_figures(record, direction), METRIC_THROUGHPUT_BPS) > 2 * slow)
        return;
    const char *sender = record_sender(record, direction);
    json_t *finding = record_add_finding(
        record, FINDING_ASYMMETRIC, direction,
        "The path carries %s from %s to %s, but %s the other way.", rate_phrase(slow).text, sender,
        record_receiver(record, direction), rate_phrase(fast).text);
    finding_set_remedy(finding,
                       "That is usual for an access line; otherwise compare the routes with "
                       "sonde-trace --bidir. Sending from %s at the full rate also delays the "
                       "acknowledgements of transfers towards it.",
                       sender);
}

/* The share of what the path could give that is lost to this finding; NAN if it has none. */
static double cost_of(const json_t *record, const json_t *finding)
{
    const json_t *figures = record_figures(record, finding_direction(finding));
    if (record_get(finding, KEY_COST_RATIO))
        return record_number(finding, KEY_COST_RATIO);
    if (finding_code(finding) == FINDING_MTU_BLACK_HOLE ||
        finding_code(finding) == FINDING_ROUTING_LOOP)
        return 1;
    if (finding_code(finding) == FINDING_CONGESTED)
        return record_number(figures, METRIC_CROSS_BPS) /
               record_number(figures, METRIC_CAPACITY_BPS);
    double cost = 1 - record_number(figures, METRIC_THROUGHPUT_BPS) / room_for_tcp(figures);
    return finding_kind(finding) == KIND_HOLDS_TCP_BACK && cost > 0 ? cost : NAN;
}

/* A window or a processor that suffices to fill the link limits nothing. */
static bool is_disproved(const json_t *record, const json_t *finding)
{
    const json_t *figures = record_figures(record, finding_direction(finding));
    double share = record_number(figures, METRIC_THROUGHPUT_BPS) / exact_capacity(figures);
    return finding_kind(finding) == KIND_HOLDS_TCP_BACK && share >= FULL_SHARE && share <= 1;
}

/* Higher comes first. Findings without a cost follow those with one, in the table's order. */
static double rank_of(const json_t *finding)
{
    double cost = record_number(finding, KEY_COST_RATIO);
    return isnan(cost) ? -(double)finding_code(finding) : cost;
}

void rank_findings(json_t *record)
{
    json_t *ranked = json_array();
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(record, KEY_FINDINGS), index, finding) {
        if (is_disproved(record, finding)) {
            finding_debug(finding, "withdrawn, since the transfer filled the link");
            json_t *figures = record_figures(record, finding_direction(finding));
            record_set_text(figures, METRIC_LIMITED_BY, "path");
            json_object_del(figures, key_path(METRIC_LOWER_BOUND));
            continue;
        }
        record_set(finding, KEY_COST_RATIO, cost_of(record, finding));
        size_t place = json_array_size(ranked);
        while (place > 0 && rank_of(json_array_get(ranked, place - 1)) < rank_of(finding))
            place--;
        json_array_insert(ranked, place, finding);
    }
    record_set_json(record, KEY_FINDINGS, ranked);
}

void diagnose_transfers(json_t *record, size_t streams)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        diagnose_tcp_path(record, direction, streams);
}

void diagnose_links(json_t *record)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        diagnose_tcp_queue(record, direction);
        find_congested(record, direction);
        find_asymmetric(record, direction);
    }
}

void diagnose_check(json_t *record)
{
    diagnose_transfers(record, 1);
    diagnose_links(record);
    rank_findings(record);
}
