#include "format/layout.h"

static void describe_briefly(struct text *text, const json_t *direction)
{
    text_add(text, "%s in %s", size_at(direction, METRIC_BYTES).text,
             time_at(direction, METRIC_DURATION_S).text);
    if (record_get(direction, METRIC_THROUGHPUT_BPS))
        text_add(text, ", %s", rate_at(direction, METRIC_THROUGHPUT_BPS).text);
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    text_add_row(text, "bytes", "%s", size_at(direction, METRIC_BYTES).text);
    if (record_get(direction, METRIC_THROUGHPUT_BPS))
        text_add_row(text, "throughput", "%s for %s",
                     rate_at(direction, METRIC_THROUGHPUT_BPS).text,
                     time_at(direction, METRIC_DURATION_S).text);
    if (record_get(direction, METRIC_RETRANSMITS))
        text_add_row(text, "retransmits", "%.0f", record_number(direction, METRIC_RETRANSMITS));
}

const struct layout layout_flow = {
    .probe = "flow",
    .metrics = IN_FLOW,
    .is_sampled_once = true,
    .describe = describe,
    .describe_briefly = describe_briefly,
};
