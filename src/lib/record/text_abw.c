#include "base/units.h"
#include "record/layout.h"

#include <math.h>

static const struct metric metrics[] = {
    {"capacity_bps", "Rate of the slowest link, IP headers included", METRIC_AVERAGED},
    {"capacity_low_bps", "Lower end of the range of an uncertain capacity", 0},
    {"capacity_high_bps", "Upper end of the range of an uncertain capacity", 0},
    {"available_bps", "Rate that other traffic leaves free", METRIC_AVERAGED},
    {"available_low_bps", "Lower end of the range of the available bandwidth", 0},
    {"available_high_bps", "Upper end of the range of the available bandwidth", 0},
    {"cross_bps", "Capacity less available bandwidth", METRIC_AVERAGED},
    {"swing_bps", "Standard deviation of the available bandwidth under bursty load", 0},
    {"bucket_bytes", "Least size of a shaper's token bucket", 0},
    {"peak_bps", "Rate at which that bucket passes", 0},
    {"batch_s", "Time between batches of arrivals", 0},
    {"sent", "Probe packets sent", 0},
    {"received", "Probe packets received", 0},
    {"bytes", "IP bytes of the probe packets sent", 0},
    {"packet_bytes", "IP size of the probe packets", 0},
    {"timestamps", "Who read the clock: kernel or user", METRIC_LABEL},
    {"offload", "Whether trains went in offloaded bursts: on, off or unavailable", METRIC_LABEL},
};

/* A range with no upper end is a lower bound. */
static const char *at_least(const json_t *direction)
{
    bool open =
        record_get(direction, "available_bps") && !record_get(direction, "available_high_bps");
    return open ? "at least " : "";
}

static const char *offload_words(const json_t *direction)
{
    if (record_text_is(direction, "offload", "unavailable"))
        return " (offload is unavailable)";
    return record_text_is(direction, "offload", "on") ? " in offloaded bursts" : "";
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    double capacity = record_number(direction, "capacity_bps");
    if (isnan(capacity))
        text_add_row(text, "capacity", "unknown");
    else if (record_get(direction, "capacity_high_bps"))
        text_add_row(text, "capacity", "about %s (%s to %s)", rate_phrase(capacity).text,
                     rate_at(direction, "capacity_low_bps").text,
                     rate_at(direction, "capacity_high_bps").text);
    else
        text_add_row(text, "capacity", "%s%s",
                     record_flag(direction, "lower_bound") ? "at least " : "",
                     rate_phrase(capacity).text);

    if (record_get(direction, "available_high_bps"))
        text_add_row(text, "available", "%s (%s to %s)", rate_at(direction, "available_bps").text,
                     rate_at(direction, "available_low_bps").text,
                     rate_at(direction, "available_high_bps").text);
    else if (record_get(direction, "available_bps"))
        text_add_row(text, "available", "at least %s", rate_at(direction, "available_bps").text);
    else
        text_add_row(text, "available", "unknown");

    double cross = record_number(direction, "cross_bps");
    if (cross < capacity / 200)
        text_add_row(text, "cross traffic", "none seen");
    else if (isfinite(cross))
        text_add_row(text, "cross traffic", "%s, %.0f%% of the capacity%s", rate_phrase(cross).text,
                     100 * cross / capacity,
                     record_get(direction, "swing_bps") ? ", in bursts" : "");

    double sent = record_number(direction, "sent");
    if (isfinite(sent))
        text_add_row(text, "probes", "%.0f packets of up to %.0f bytes%s, %s in all, %.0f lost",
                     sent, record_number(direction, "packet_bytes"), offload_words(direction),
                     size_phrase(record_number(direction, "bytes")).text,
                     sent - record_number(direction, "received"));
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    if (!record_get(direction, "capacity_bps")) {
        text_add(text, "capacity unknown");
        return;
    }
    const char *qualifier = record_get(direction, "capacity_high_bps") ? "about " : "";
    text_add(text, "%s%s available of %s%s", at_least(direction),
             rate_at(direction, "available_bps").text,
             record_flag(direction, "lower_bound") ? "at least " : qualifier,
             rate_at(direction, "capacity_bps").text);
    if (record_get(direction, "average.available_bps"))
        text_add(text, ", average %s", rate_at(direction, "average.available_bps").text);
}

const struct layout layout_abw = {
    .probe = "abw",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
};
