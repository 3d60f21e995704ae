#include "record/layout.h"

#include <string.h>

static const struct metric metrics[] = {
    {"mtu_bytes", "Largest IP packet that crosses the path", 0},
    {"mtu_low_bytes", "Largest IP packet that crossed before the search gave up", 0},
    {"interface_mtu_bytes", "MTU of the sender's interface", 0},
    {"mtu_limited_by", "What sets the MTU: interface, router, receiver or black-hole",
     METRIC_LABEL},
};

static void describe_limit(struct text *text, const json_t *direction)
{
    const char *limit = record_text(direction, "mtu_limited_by");
    const char *router = record_text(direction, "mtu_router");
    if (!limit)
        return;
    if (strcmp(limit, "interface") == 0)
        text_add_row(text, "set by", "the sender's interface");
    else if (strcmp(limit, "receiver") == 0)
        text_add_row(text, "set by", "the receiver's interface");
    else if (strcmp(limit, "black-hole") == 0)
        text_add_row(text, "set by", "a hop that drops larger packets without a word");
    else if (router)
        text_add_row(text, "set by", "the link after %s, which says so by ICMP", router);
    else
        text_add_row(text, "set by", "a limit that the sender knows of");
    if (strcmp(limit, "interface") != 0 && record_get(direction, "interface_mtu_bytes"))
        text_add_row(text, "sender's interface", "%.0f bytes",
                     record_number(direction, "interface_mtu_bytes"));
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    const char *label = record_flag(direction, "mtu_round_trip") ? "round-trip MTU" : "MTU";
    if (record_get(direction, "mtu_bytes"))
        text_add_row(text, label, "%.0f bytes", record_number(direction, "mtu_bytes"));
    else if (record_get(direction, "mtu_low_bytes"))
        text_add_row(text, label, "at least %.0f bytes", record_number(direction, "mtu_low_bytes"));
    describe_limit(text, direction);
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    if (record_get(direction, "mtu_bytes"))
        text_add(text, "MTU %.0f", record_number(direction, "mtu_bytes"));
    else
        text_add(text, "MTU unknown");
}

const struct layout layout_mtu = {
    .probe = "mtu",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
};
