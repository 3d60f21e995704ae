#include "base/units.h"
#include "format/layout.h"

#include <stdio.h>

static const char *on_or_off(const json_t *object, enum key key)
{
    if (!record_get(object, key))
        return "unknown";
    return record_flag(object, key) ? "on" : "off";
}

static struct phrase origin(const json_t *goal, enum key key)
{
    struct phrase phrase = {""};
    if (record_text(goal, key))
        snprintf(phrase.text, sizeof phrase.text, " (%s)", record_text(goal, key));
    return phrase;
}

static void describe_interface(struct text *text, const json_t *interface)
{
    if (!record_get(interface, METRIC_MTU_BYTES)) {
        text_add_row(text, "interface", "none has a default route; name one with --bind-dev");
        return;
    }
    double speed = record_number(interface, KEY_SPEED_BPS);
    text_add_row(
        text, "interface", "%s, %s, MTU %.0f, qdisc %s%s%s, txqueuelen %.0f",
        record_text_or(interface, KEY_NAME, "unknown"),
        isnan(speed) ? "speed unknown" : rate_phrase(speed).text,
        record_number(interface, METRIC_MTU_BYTES), record_text_or(interface, KEY_QDISC, "unknown"),
        record_get(interface, KEY_QUEUE_QDISC) ? " over " : "",
        record_text_or(interface, KEY_QUEUE_QDISC, ""), record_number(interface, KEY_TXQUEUELEN));
    const json_t *offloads = record_get(interface, KEY_OFFLOADS);
    text_add_row(text, "offloads", "TSO %s, GSO %s, GRO %s, checksums out %s, in %s",
                 on_or_off(offloads, KEY_TSO), on_or_off(offloads, KEY_GSO),
                 on_or_off(offloads, KEY_GRO), on_or_off(offloads, KEY_TX),
                 on_or_off(offloads, KEY_RX));
}

static void describe_cache(struct text *text, const json_t *cached)
{
    if (record_get(cached, KEY_SSTHRESH_SEGMENTS))
        text_add_row(text, "cached metrics", "for this path, a threshold of %.0f segments",
                     record_number(cached, KEY_SSTHRESH_SEGMENTS));
    else if (record_get(cached, KEY_RTT_S))
        text_add_row(text, "cached metrics", "for this path, an RTT of %s",
                     time_at(cached, KEY_RTT_S).text);
    else if (record_number(cached, KEY_HOSTS) > 0)
        text_add_row(text, "cached metrics", "entries: %.0f", record_number(cached, KEY_HOSTS));
    else if (record_get(cached, KEY_HOSTS))
        text_add_row(text, "cached metrics", "none");
}

static void describe_host(struct text *text, const json_t *host, const char *name)
{
    if (!host)
        return;
    text_add(text, "%s\n", name);
    text_add_row(text, "receive buffer", "autotuning %s, up to %s; on request up to %s",
                 on_or_off(host, KEY_AUTOTUNING), size_at(host, KEY_TCP_RMEM_MAX_BYTES).text,
                 size_at(host, KEY_RMEM_MAX_BYTES).text);
    text_add_row(text, "send buffer", "up to %s; on request up to %s",
                 size_at(host, KEY_TCP_WMEM_MAX_BYTES).text,
                 size_at(host, KEY_WMEM_MAX_BYTES).text);
    text_add_row(text, "TCP options", "window scaling %s, SACK %s",
                 on_or_off(host, KEY_WINDOW_SCALING), on_or_off(host, KEY_SACK));
    text_add_row(text, "congestion control", "%s; available: %s; without root: %s",
                 record_text_or(host, METRIC_CONGESTION, "unknown"),
                 record_text_or(host, KEY_CONGESTION_AVAILABLE, "unknown"),
                 record_text_or(host, KEY_CONGESTION_ALLOWED, "unknown"));
    describe_interface(text, record_get(host, KEY_INTERFACE));
    describe_cache(text, record_get(host, KEY_CACHED));
}

static void describe_whole(struct text *text, const json_t *record)
{
    const json_t *goal = record_get(record, KEY_GOAL);
    if (goal)
        text_add_row(text, "goal", "%s%s at %s%s, which is %s in flight",
                     rate_at(goal, KEY_RATE_BPS).text, origin(goal, KEY_RATE_FROM).text,
                     time_at(goal, KEY_RTT_S).text, origin(goal, KEY_RTT_FROM).text,
                     size_at(goal, KEY_BDP_BYTES).text);
    describe_host(text, record_get(record, KEY_SOURCE_HOST),
                  record_text_or(record, KEY_SOURCE, "unknown"));
    describe_host(text, record_get(record, KEY_TARGET_HOST),
                  record_text_or(record, KEY_TARGET, "unknown"));
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    text_add_row(text, "settings allow", "%s a stream, with a window of %s",
                 rate_at(direction, METRIC_STREAM_BPS).text,
                 size_at(direction, METRIC_WINDOW_BYTES).text);
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    text_add(text, "settings allow %s", rate_at(direction, METRIC_STREAM_BPS).text);
}

static void list_commands(struct text *text, const json_t *commands, const char *name)
{
    if (json_array_size(commands) > 0)
        text_add(text, "lines to apply on %s, as root; they last until it reboots\n", name);
    json_each (i, command, commands)
        text_add(text, "  %s\n", json_is_string(command) ? json_string_value(command) : "?");
}

static void conclude(struct text *text, const json_t *record)
{
    if (record_get(record, KEY_GOAL) && json_array_size(record_get(record, KEY_FINDINGS)) == 0)
        text_add(text, "No setting limits a transfer to less than the goal.\n");
    list_commands(text, record_get(record, KEY_SOURCE_HOST_COMMANDS),
                  record_text_or(record, KEY_SOURCE, "unknown"));
    list_commands(text, record_get(record, KEY_TARGET_HOST_COMMANDS),
                  record_text_or(record, KEY_TARGET, "unknown"));
}

const struct layout layout_host = {
    .probe = "host",
    .metrics = IN_HOST,
    .describe = describe,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
    .conclude = conclude,
};
