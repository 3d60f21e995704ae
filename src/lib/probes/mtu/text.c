#include "format/layout.h"

#include <string.h>

static void describe_limit(struct text *text, const json_t *direction)
{
    const char *limit = record_text(direction, METRIC_MTU_LIMITED_BY);
    const char *router = record_text(direction, KEY_MTU_ROUTER);
    if (!limit)
        return;
    if (strcmp(limit, "interface") == 0)
        text_add_row(text, "set by", "the sender's interface");
    else if (strcmp(limit, "receiver") == 0)
        text_add_row(text, "set by", "the receiver's interface");
    else if (strcmp(limit, "black-hole") == 0)
        text_add_row(text, "set by", "a hop that drops larger packets with no ICMP error");
    else if (router)
        text_add_row(text, "set by", "the link after %s, which reports it by ICMP", router);
    else
        text_add_row(text, "set by", "the sender's route or cached path MTU");
    if (strcmp(limit, "interface") != 0 && record_get(direction, METRIC_INTERFACE_MTU_BYTES))
        text_add_row(text, "sender's interface", "%.0f bytes",
                     record_number(direction, METRIC_INTERFACE_MTU_BYTES));
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    const char *label = record_flag(direction, KEY_MTU_ROUND_TRIP) ? "round-trip MTU" : "MTU";
    if (record_get(direction, METRIC_MTU_BYTES))
        text_add_row(text, label, "%.0f bytes", record_number(direction, METRIC_MTU_BYTES));
    else if (record_get(direction, METRIC_MTU_LOW_BYTES))
        text_add_row(text, label, "at least %.0f bytes",
                     record_number(direction, METRIC_MTU_LOW_BYTES));
    describe_limit(text, direction);
}

static void describe_briefly(struct text *text, const json_t *direction)
{
    if (record_get(direction, METRIC_MTU_BYTES))
        text_add(text, "MTU %.0f", record_number(direction, METRIC_MTU_BYTES));
    else
        text_add(text, "MTU unknown");
}

const struct layout layout_mtu = {
    .probe = "mtu",
    .metrics = IN_MTU,
    .describe = describe,
    .describe_briefly = describe_briefly,
};
