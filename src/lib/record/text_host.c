#include "base/units.h"
#include "record/layout.h"

#include <stdio.h>

static const struct metric metrics[] = {
    {"window_bytes", "Window that the hosts' autotuning is sure to reach", 0},
    {"stream_bps", "Rate of one stream that this window and the interfaces allow", 0},
};

static const char *text_or_unknown(const json_t *object, const char *key)
{
    return record_text(object, key) ? record_text(object, key) : "unknown";
}

static const char *on_or_off(const json_t *object, const char *key)
{
    if (!record_get(object, key))
        return "unknown";
    return record_flag(object, key) ? "on" : "off";
}

static struct phrase size(const json_t *object, const char *key)
{
    return size_phrase(record_number(object, key));
}

static struct phrase origin(const json_t *goal, const char *key)
{
    struct phrase phrase = {""};
    if (record_text(goal, key))
        snprintf(phrase.text, sizeof phrase.text, " (%s)", record_text(goal, key));
    return phrase;
}

static void describe_interface(struct text *text, const json_t *interface)
{
    if (!record_get(interface, "mtu_bytes")) {
        text_add_row(text, "interface", "none has a default route; name one with --bind-dev");
        return;
    }
    double speed = record_number(interface, "speed_bps");
    text_add_row(text, "interface", "%s, %s, MTU %.0f, qdisc %s, txqueuelen %.0f",
                 text_or_unknown(interface, "name"),
                 isnan(speed) ? "speed unknown" : rate_phrase(speed).text,
                 record_number(interface, "mtu_bytes"), text_or_unknown(interface, "qdisc"),
                 record_number(interface, "txqueuelen"));
    const json_t *offloads = record_get(interface, "offloads");
    text_add_row(text, "offloads", "TSO %s, GSO %s, GRO %s, checksums out %s, in %s",
                 on_or_off(offloads, "tso"), on_or_off(offloads, "gso"), on_or_off(offloads, "gro"),
                 on_or_off(offloads, "tx"), on_or_off(offloads, "rx"));
}

static void describe_cache(struct text *text, const json_t *cached)
{
    if (record_get(cached, "ssthresh_segments"))
        text_add_row(text, "cached metrics", "for this path, a threshold of %.0f segments",
                     record_number(cached, "ssthresh_segments"));
    else if (record_get(cached, "rtt_s"))
        text_add_row(text, "cached metrics", "for this path, an RTT of %s",
                     time_phrase(record_number(cached, "rtt_s")).text);
    else if (record_number(cached, "hosts") > 0)
        text_add_row(text, "cached metrics", "entries: %.0f", record_number(cached, "hosts"));
    else if (record_get(cached, "hosts"))
        text_add_row(text, "cached metrics", "none");
}

static void describe_host(struct text *text, const json_t *host, const char *name)
{
    if (!host)
        return;
    text_add(text, "%s\n", name);
    text_add_row(text, "receive buffer", "autotuning %s, up to %s; on request up to %s",
                 on_or_off(host, "autotuning"), size(host, "tcp_rmem.max_bytes").text,
                 size(host, "rmem_max_bytes").text);
    text_add_row(text, "send buffer", "up to %s; on request up to %s",
                 size(host, "tcp_wmem.max_bytes").text, size(host, "wmem_max_bytes").text);
    text_add_row(text, "TCP options", "window scaling %s, SACK %s",
                 on_or_off(host, "window_scaling"), on_or_off(host, "sack"));
    text_add_row(text, "stack", "%s; loaded: %s; without root: %s",
                 text_or_unknown(host, "congestion"), text_or_unknown(host, "congestion_available"),
                 text_or_unknown(host, "congestion_allowed"));
    describe_interface(text, record_get(host, "interface"));
    describe_cache(text, record_get(host, "cached"));
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *goal = record_get(record, "goal");
    if (goal)
        text_add_row(text, "goal", "%s%s at %s%s, which is %s in flight",
                     rate_phrase(record_number(goal, "rate_bps")).text,
                     origin(goal, "rate_from").text, time_phrase(record_number(goal, "rtt_s")).text,
                     origin(goal, "rtt_from").text, size(goal, "bdp_bytes").text);
    describe_host(text, record_get(record, "source_host"), text_or_unknown(record, "source"));
    describe_host(text, record_get(record, "target_host"), text_or_unknown(record, "target"));
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    text_add_row(text, "settings allow", "%s a stream, with a window of %s",
                 rate_phrase(record_number(direction, "stream_bps")).text,
                 size(direction, "window_bytes").text);
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    text_add(text, "settings allow %s", rate_phrase(record_number(direction, "stream_bps")).text);
}

static void list_commands(struct text *text, const json_t *commands, const char *name)
{
    if (json_array_size(commands) > 0)
        text_add(text, "lines to apply on %s, as root; they last until it reboots\n", name);
    for (size_t i = 0; i < json_array_size(commands); i++)
        text_add(text, "  %s\n", text_or_unknown(json_array_get(commands, i), ""));
}

static void conclude(struct text *text, const json_t *record)
{
    if (record_get(record, "goal") && json_array_size(record_get(record, "findings")) == 0)
        text_add(text, "No setting stands in the way of the goal.\n");
    list_commands(text, record_get(record, "source_host.commands"),
                  text_or_unknown(record, "source"));
    list_commands(text, record_get(record, "target_host.commands"),
                  text_or_unknown(record, "target"));
}

const struct layout layout_host = {
    .probe = "host",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
    .conclude = conclude,
};
