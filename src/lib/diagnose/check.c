#include "diagnose/check.h"

#include "base/units.h"
#include "diagnose/hosts.h"
#include "diagnose/tcp_path.h"

/* Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */

#define CONGESTED_SHARE 0.7
#define AGREEING_SHARE 0.15 /* of the capacity, between TCP's rate and the available bandwidth */
#define ASYMMETRIC_FACTOR 4
#define FULL_SHARE 0.85 /* of the capacity: headers take most of the rest */

bool finding_is(const json_t *finding, const char *code)
{
    return record_text_is(finding, "code", code);
}

enum direction finding_direction(const json_t *finding)
{
    enum direction direction = FORWARD;
    while (direction < DIRECTIONS &&
           !record_text_is(finding, "direction", direction_name(direction)))
        direction++;
    return direction;
}

static const json_t *figures_of(const json_t *record, enum direction direction)
{
    return direction == DIRECTIONS ? NULL : record_get(record, direction_name(direction));
}

static double exact_capacity(const json_t *figures)
{
    return record_flag(figures, "capacity_lower_bound") ? NAN
                                                        : record_number(figures, "capacity_bps");
}

bool queue_is_untested(const json_t *record, enum direction direction)
{
    const json_t *figures = figures_of(record, direction);
    bool overflowed_early = record_number(figures, "congestion_events") > 0 &&
                            !rtt_is_bloated(record, record_number(figures, "rtt_max_s"));
    return record_text_is(figures, "limited_by", "path") && !overflowed_early &&
           !rtt_is_bloated(record, record_number(figures, "loaded_rtt_s"));
}

/* A nearly full link gives a wide range, but a transfer that gets what was estimated confirms it,
 * unless loss explains that rate as well. */
static bool surely_has_little_room(json_t *record, enum direction direction, double capacity)
{
    const json_t *figures = figures_of(record, direction);
    double gap = record_number(figures, "throughput_bps") - record_number(figures, "available_bps");
    return record_number(figures, "available_high_bps") < capacity / 2 ||
           (record_text_is(figures, "limited_by", "path") &&
            fabs(gap) < AGREEING_SHARE * capacity &&
            !record_finding(record, "loss-limited", direction));
}

static void find_congested(json_t *record, enum direction direction)
{
    const json_t *figures = figures_of(record, direction);
    double capacity = exact_capacity(figures);
    double cross = record_number(figures, "cross_bps");
    /* Other traffic that gives way to a transfer at once does not slow it. */
    bool gave_way = record_number(figures, "throughput_bps") > capacity / 2;
    if (gave_way || !(cross >= CONGESTED_SHARE * capacity &&
                      surely_has_little_room(record, direction, capacity)))
        return;
    json_t *finding = record_add_finding(
        record, "congested", direction, "Other traffic takes %s of the %s (%.0f%%) and leaves %s.",
        rate_phrase(cross).text, rate_phrase(capacity).text, 100 * cross / capacity,
        rate_phrase(record_number(figures, "available_bps")).text);
    finding_set_remedy(finding,
                       "No setting of the hosts adds room. Transfer at a quieter time, which "
                       "sonde-abw --every 5min can find, or move traffic off the link.");
}

static void find_asymmetric(json_t *record, enum direction direction)
{
    double slow = exact_capacity(figures_of(record, direction));
    const json_t *other = figures_of(record, direction == FORWARD ? REVERSE : FORWARD);
    double fast = record_number(other, "capacity_bps");
    if (!(fast >= ASYMMETRIC_FACTOR * slow) || record_finding(record, "shaper", direction) ||
        record_number(figures_of(record, direction), "throughput_bps") > 2 * slow)
        return;
    const char *sender = record_sender(record, direction);
    json_t *finding = record_add_finding(
        record, "asymmetric", direction, "The path carries %s from %s to %s, but %s the other way.",
        rate_phrase(slow).text, sender, record_receiver(record, direction), rate_phrase(fast).text);
    finding_set_remedy(finding,
                       "That is usual for an access line; otherwise compare the routes with "
                       "sonde-trace --bidir. Sending from %s at the full rate also delays the "
                       "acknowledgements of transfers towards it.",
                       sender);
}

static bool holds_tcp_back(const json_t *finding)
{
    return finding_is(finding, "window-limited") || finding_is(finding, "loss-limited") ||
           finding_is(finding, "host-limited");
}

/* The share of what the path could give that is lost to this finding; NAN if it has none. */
static double cost_of(const json_t *record, const json_t *finding)
{
    const json_t *figures = figures_of(record, finding_direction(finding));
    if (finding_is(finding, "mtu-black-hole"))
        return 1;
    if (finding_is(finding, "congested"))
        return record_number(figures, "cross_bps") / record_number(figures, "capacity_bps");
    double cost = 1 - record_number(figures, "throughput_bps") / room_for_tcp(figures);
    return holds_tcp_back(finding) && cost > 0 ? cost : NAN;
}

/* A window or a processor that suffices to fill the link limits nothing. */
static bool is_disproved(const json_t *record, const json_t *finding)
{
    const json_t *figures = figures_of(record, finding_direction(finding));
    double share = record_number(figures, "throughput_bps") / exact_capacity(figures);
    return holds_tcp_back(finding) && share >= FULL_SHARE && share <= 1;
}

/* Higher comes first. Findings without a cost follow those with one, in this order. */
static double rank_of(const json_t *finding)
{
    static const char *const order[] = {"window-limited", "loss-limited", "host-limited", "shaper",
                                        "bufferbloat",    "asymmetric",   "jumbo-blocked"};
    size_t place = 0;
    while (place < COUNT_OF(order) && !finding_is(finding, order[place]))
        place++;
    double cost = record_number(finding, "cost_ratio");
    return isnan(cost) ? -(double)place : cost;
}

static void rank_findings(json_t *record)
{
    json_t *ranked = json_array();
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (record_get(record, "findings"), index, finding) {
        if (is_disproved(record, finding)) {
            record_set_text(record_object(record, direction_name(finding_direction(finding))),
                            "limited_by", "path");
            continue;
        }
        record_set(finding, "cost_ratio", cost_of(record, finding));
        size_t place = json_array_size(ranked);
        while (place > 0 && rank_of(json_array_get(ranked, place - 1)) < rank_of(finding))
            place--;
        json_array_insert(ranked, place, finding);
    }
    record_set_json(record, "findings", ranked);
}

static void advise_on_shaper(json_t *record, enum direction direction)
{
    json_t *finding = record_finding(record, "shaper", direction);
    if (finding && !record_get(finding, "remedy"))
        finding_set_remedy(finding, "Someone has set this rate: ask the link's operator to raise "
                                    "it. Until then, pace transfers at the sustained rate.");
}

void diagnose_check(json_t *record)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        diagnose_tcp_path(record, direction, 1);
        find_congested(record, direction);
        find_asymmetric(record, direction);
        advise_on_shaper(record, direction);
    }
    rank_findings(record);
}
