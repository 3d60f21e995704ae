#include "format/layout.h"

/* With fewer probes than this, a hop's loss is a count and not a rate. */
enum { MANY_PROBES = 10 };

static const char *ending(const json_t *direction)
{
    static const char *const endings[][2] = {
        {"silent", "no further hop answers"},
        {"unreachable", "that hop has no route to the target"},
        {"prohibited", "that hop refuses the probes"},
        {"too-big", "the probes are too big for that hop's next link"},
        {"loop", "the route loops"},
        {"max-hops", "stopped by --max-hops"},
        {"time", "the time ran out"},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (record_text_is(direction, METRIC_ROUTE_END, endings[i][0]))
            return endings[i][1];
    return NULL;
}

static double loss_of(const json_t *hop)
{
    return 1 - record_number(hop, METRIC_RECEIVED) / record_number(hop, METRIC_SENT);
}

static void describe_branches(struct text *text, const json_t *hop, bool as_table)
{
    json_each (i, branch, record_get(hop, KEY_BRANCHES))
        if (i > 0)
            text_add(text, "%*s%9s  %*s%s\n", as_table ? 20 : 6, "",
                     time_at(branch, METRIC_RTT_MIN_S).text, as_table ? 22 : 0, "",
                     record_text_or(branch, KEY_ADDRESS, "*"));
}

static void describe_hop(struct text *text, size_t number, const json_t *hop, bool as_table)
{
    const char *address = record_text(hop, KEY_ADDRESS);
    const char *name = record_text(hop, KEY_NAME);
    text_add(text, "  %2zu  ", number);
    if (!address) {
        text_add(text, "%*s\n", as_table ? 6 : 9, "*");
        return;
    }
    if (as_table)
        text_add(text, "%5.1f%%  %4.0f  ", 100 * loss_of(hop), record_number(hop, METRIC_SENT));
    text_add(text, "%9s  ", time_at(hop, METRIC_RTT_MIN_S).text);
    if (as_table)
        text_add(text, "%9s  %9s  ", time_at(hop, KEY_RTT_MEDIAN_S).text,
                 time_at(hop, METRIC_RTT_MAX_S).text);
    if (name)
        text_add(text, "%s (%s)", name, address);
    else
        text_add(text, "%s", address);
    if (record_flag(hop, KEY_VARIES) && !record_get(hop, KEY_BRANCHES))
        text_add(text, " and others");
    if (!as_table && loss_of(hop) > 0)
        text_add(text, ", %.0f of %.0f answered", record_number(hop, METRIC_RECEIVED),
                 record_number(hop, METRIC_SENT));
    text_add(text, "%s\n", as_table && record_flag(hop, KEY_RATIONED) ? ", rationed" : "");
    describe_branches(text, hop, as_table);
}

static void describe_rationing(struct text *text, const json_t *hops, bool cleared,
                               const char *meaning)
{
    const json_t *last = json_array_get(hops, json_array_size(hops) - 1);
    size_t count = 0;
    json_each (i, hop, hops)
        if (record_flag(hop, KEY_RATIONED) && (loss_of(last) <= loss_of(hop) / 2) == cleared)
            text_add(text, "%s%zu", count++ ? ", " : "  loss at hop ", i + 1);
    if (count)
        text_add(text, " %s\n", meaning);
}

/* One router's missing answers prove nothing, but the target's echoes and handshakes do. */
static void describe_loss(struct text *text, const json_t *record, const json_t *direction)
{
    const json_t *hops = record_get(direction, KEY_HOPS);
    describe_rationing(text, hops, true,
                       "does not persist to the end: it is ICMP rationing, not lost traffic");
    describe_rationing(text, hops, false, "fits ICMP rationing, and says nothing of the path");
    size_t first = 0;
    size_t last = 0;
    json_each (i, hop, hops)
        if (record_number(hop, METRIC_SENT) > MANY_PROBES && record_get(hop, KEY_ADDRESS) &&
            loss_of(hop) > 0 && !record_flag(hop, KEY_RATIONED)) {
            first = first ? first : i + 1;
            last = i + 1;
        }
    bool target_confirms =
        (double)last == record_number(direction, METRIC_HOP_COUNT) &&
        (record_flag(record, KEY_OPTIONS_ICMP) || record_get(record, KEY_OPTIONS_TCP));
    if (first < last || (first && target_confirms))
        text_add(text,
                 "  loss shows from hop %zu and persists to hop %zu: packets are being lost\n",
                 first, last);
    else if (first)
        text_add(text, "  only hop %zu shows loss, which may be rationing: try --icmp or --tcp\n",
                 first);
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    bool as_table = record_number(record, KEY_OPTIONS_QUERIES) >= MANY_PROBES;
    if (as_table)
        text_add(text, " hop    loss  sent        min     median        max\n");
    json_each (i, hop, record_get(direction, KEY_HOPS))
        describe_hop(text, i + 1, hop, as_table);
    describe_loss(text, record, direction);
    if (ending(direction))
        text_add(text, "  not reached: %s\n", ending(direction));
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    json_each (i, hop, record_get(direction, KEY_HOPS))
        text_add(text, "%s%s", i ? " " : "", record_text_or(hop, KEY_ADDRESS, "*"));
    if (ending(direction))
        text_add(text, " (not reached)");
}

const struct layout layout_trace = {
    .probe = "trace",
    .metrics = IN_TRACE,
    .describe = describe,
    .describe_briefly = describe_briefly,
};
