#include "base/units.h"
#include "record/layout.h"

static const struct metric metrics[] = {
    {"target_port", "The server's port", METRIC_OF_RECORD},
    {"streams", "Connections that the transfer was made of", METRIC_OF_RECORD},
    {"throughput_bps", "Bytes over the time that they took", 0},
    {"bytes", "Unique payload from a capture, or IP bytes from a flow export", 0},
    {"duration_s", "Time from the first byte to the last", 0},
    {"packets", "Packets seen", 0},
    {"retransmits", "Packets with bytes that were seen before", 0},
    {"reordered", "Packets that filled a hole: reordered, or resent after a loss upstream", 0},
    {"captured_twice", "Second copies of a packet, which count for nothing else", 0},
    {"missed_bytes", "Bytes that were acknowledged but never captured", 0},
};

static void describe_briefly(struct text *text, const json_t *direction)
{
    text_add(text, "%s in %s", size_phrase(record_number(direction, "bytes")).text,
             time_phrase(record_number(direction, "duration_s")).text);
    if (record_get(direction, "throughput_bps"))
        text_add(text, ", %s", rate_phrase(record_number(direction, "throughput_bps")).text);
}

static void describe(struct text *text, const json_t *record, const json_t *direction)
{
    (void)record;
    text_add_row(text, "bytes", "%s", size_phrase(record_number(direction, "bytes")).text);
    if (record_get(direction, "throughput_bps"))
        text_add_row(text, "throughput", "%s for %s",
                     rate_phrase(record_number(direction, "throughput_bps")).text,
                     time_phrase(record_number(direction, "duration_s")).text);
    if (record_get(direction, "retransmits"))
        text_add_row(text, "retransmits", "%.0f", record_number(direction, "retransmits"));
}

const struct layout layout_flow = {
    .probe = "flow",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
};
