#include "format/layout.h"

static const char *ending(const json_t *direction)
{
    static const char *const endings[][2] = {
        {"silent", "no further hop answers"},
        {"unreachable", "that hop has no route to the target"},
        {"prohibited", "that hop refuses the probes"},
        {"max-hops", "stopped by --max-hops"},
        {"time", "the time ran out"},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (record_text_is(direction, METRIC_ROUTE_END, endings[i][0]))
            return endings[i][1];
    return NULL;
}

static void describe_hop(struct text *text, size_t number, const json_t *hop)
{
    const char *address = record_text(hop, KEY_ADDRESS);
    const char *name = record_text(hop, KEY_NAME);
    if (!address) {
        text_add(text, "  %2zu  %9s\n", number, "*");
        return;
    }
    text_add(text, "  %2zu  %9s  ", number, time_at(hop, METRIC_RTT_MIN_S).text);
    if (name)
        text_add(text, "%s (%s)", name, address);
    else
        text_add(text, "%s", address);
    if (record_flag(hop, KEY_VARIES))
        text_add(text, " and others");
    if (record_number(hop, METRIC_RECEIVED) < record_number(hop, METRIC_SENT))
        text_add(text, ", %.0f of %.0f answered", record_number(hop, METRIC_RECEIVED),
                 record_number(hop, METRIC_SENT));
    text_add(text, "\n");
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    json_each (i, hop, record_get(direction, KEY_HOPS))
        describe_hop(text, i + 1, hop);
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
