/* The metrics of sonde-exec, and its text. */
#include "record/format_fields.h"

static const struct metric metrics[] = {
    {"throughput_bps", "Rate of the transfer", 0},
    {"bytes", "Size of the transfer", 0},
    {"duration_s", "Length of the transfer, as the tool gives it", 0},
    {"capacity_bps", "Rate of the slowest link", 0},
    {"available_bps", "Rate that other traffic leaves free", 0},
    {"retransmits", "Segments sent again", 0},
    {"sent", "Packets sent", 0},
    {"received", "Packets received", 0},
    {"lost", "Packets lost", 0},
    {"loss_ratio", "Packets lost as a share of those sent", 0},
    {"jitter_s", "Variation of the delay", 0},
    {"loaded_rtt_s", "Round trip under load", 0},
    {"mtu_bytes", "Largest IP packet that crosses the path", 0},
    {"sender.cpu_ratio", "Processors that the tool kept busy on the sender", 0},
    {"receiver.cpu_ratio", "Processors that the tool kept busy on the receiver", 0},
    {"command.cpu_ratio", "Processors that the command kept busy", METRIC_OF_RECORD},
    {"command.user_s", "The command's processor time in user mode", METRIC_OF_RECORD},
    {"command.system_s", "The command's processor time in the kernel", METRIC_OF_RECORD},
    {"command.exit_status", "The command's exit status", METRIC_OF_RECORD},
};

static void describe_whole(struct text *text, const json_t *record)
{
    if (record_text(record, "options.program"))
        text_add_row(text, "program", "%s", record_text(record, "options.program"));
    if (record_get(record, "command.cpu_ratio"))
        text_add_row(text, "CPU", "%s of one processor (%s user, %s system)",
                     percent_phrase(record_number(record, "command.cpu_ratio")).text,
                     time_phrase(record_number(record, "command.user_s")).text,
                     time_phrase(record_number(record, "command.system_s")).text);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record_get(record, "rtt"), key, value)
        text_add_row(text, "idle RTT", "%s (%s)", metric_phrase(key, json_number_value(value)).text,
                     key);
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    for (const struct metric *metric = metrics; metric != metrics + COUNT_OF(metrics); metric++)
        if (record_get(figures, metric->key))
            text_add_row(text, metric->key, "%s",
                         metric_phrase(metric->key, record_number(figures, metric->key)).text);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    for (const struct metric *metric = metrics; metric != metrics + COUNT_OF(metrics); metric++)
        if (record_get(figures, metric->key)) {
            text_add(text, "%s %s", metric->key,
                     metric_phrase(metric->key, record_number(figures, metric->key)).text);
            return;
        }
}

const struct layout layout_exec = {
    .probe = "exec",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_whole = describe_whole,
    .describe_briefly = describe_briefly,
};
