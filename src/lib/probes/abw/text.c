#include "base/units.h"
#include "format/layout.h"

#include <math.h>

/* A range with no upper end is a lower bound. */
static const char *at_least(const json_t *direction)
{
    bool open = record_get(direction, METRIC_AVAILABLE_BPS) &&
                !record_get(direction, METRIC_AVAILABLE_HIGH_BPS);
    return open ? "at least " : "";
}

static const char *offload_words(const json_t *direction)
{
    if (record_text_is(direction, METRIC_OFFLOAD, "unavailable"))
        return " (offload is unavailable)";
    return record_text_is(direction, METRIC_OFFLOAD, "on") ? " in offloaded bursts" : "";
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    double capacity = record_number(direction, METRIC_CAPACITY_BPS);
    if (isnan(capacity))
        text_add_row(text, "capacity", "unknown");
    else if (record_get(direction, METRIC_CAPACITY_HIGH_BPS))
        text_add_row(text, "capacity", "about %s (%s to %s)", rate_phrase(capacity).text,
                     rate_at(direction, METRIC_CAPACITY_LOW_BPS).text,
                     rate_at(direction, METRIC_CAPACITY_HIGH_BPS).text);
    else
        text_add_row(text, "capacity", "%s%s",
                     record_flag(direction, METRIC_LOWER_BOUND) ? "at least " : "",
                     rate_phrase(capacity).text);

    if (record_get(direction, METRIC_AVAILABLE_HIGH_BPS))
        text_add_row(text, "available", "%s (%s to %s)",
                     rate_at(direction, METRIC_AVAILABLE_BPS).text,
                     rate_at(direction, METRIC_AVAILABLE_LOW_BPS).text,
                     rate_at(direction, METRIC_AVAILABLE_HIGH_BPS).text);
    else if (record_get(direction, METRIC_AVAILABLE_BPS))
        text_add_row(text, "available", "at least %s",
                     rate_at(direction, METRIC_AVAILABLE_BPS).text);
    else
        text_add_row(text, "available", "unknown");

    double cross = record_number(direction, METRIC_CROSS_BPS);
    if (cross < capacity / 200)
        text_add_row(text, "cross traffic", "none seen");
    else if (isfinite(cross))
        text_add_row(text, "cross traffic", "%s, %.0f%% of the capacity%s", rate_phrase(cross).text,
                     100 * cross / capacity,
                     record_get(direction, METRIC_SWING_BPS) ? ", in bursts" : "");

    if (record_get(direction, METRIC_TESTED_BURST_BYTES))
        text_add_row(text, "longest burst", "%s%s",
                     size_at(direction, METRIC_TESTED_BURST_BYTES).text,
                     record_get(direction, METRIC_BUCKET_BYTES)
                         ? ""
                         : "; a larger token bucket would not have been seen");

    double sent = record_number(direction, METRIC_SENT);
    if (isfinite(sent))
        text_add_row(text, "probes", "%.0f packets of up to %.0f bytes%s, %s in all, %.0f lost",
                     sent, record_number(direction, METRIC_PACKET_BYTES), offload_words(direction),
                     size_at(direction, METRIC_BYTES).text,
                     sent - record_number(direction, METRIC_RECEIVED));
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    if (!record_get(direction, METRIC_CAPACITY_BPS)) {
        text_add(text, "capacity unknown");
        return;
    }
    const char *qualifier = record_get(direction, METRIC_CAPACITY_HIGH_BPS) ? "about " : "";
    text_add(text, "%s%s available of %s%s", at_least(direction),
             rate_at(direction, METRIC_AVAILABLE_BPS).text,
             record_flag(direction, METRIC_LOWER_BOUND) ? "at least " : qualifier,
             rate_at(direction, METRIC_CAPACITY_BPS).text);
    if (record_get(direction, KEY_AVERAGE_AVAILABLE_BPS))
        text_add(text, ", average %s", rate_at(direction, KEY_AVERAGE_AVAILABLE_BPS).text);
}

const struct layout layout_abw = {
    .probe = "abw",
    .metrics = IN_ABW,
    .describe = describe,
    .describe_briefly = describe_briefly,
};
