#include "format/layout.h"

#include <stdio.h>

static void add_counts(struct text *text, const json_t *figures)
{
    bool inexact = record_flag(figures, METRIC_HOST_DROPPED_AT_LEAST);
    if (record_get(figures, METRIC_SENT))
        text_add_row(text, "datagrams", "%.0f of %.0f received, %.0f bytes each",
                     record_number(figures, METRIC_RECEIVED), record_number(figures, METRIC_SENT),
                     record_number(figures, METRIC_LENGTH_BYTES));
    if (record_get(figures, METRIC_LOST) && !record_get(figures, METRIC_HOST_DROPPED))
        text_add_row(text, "lost", "%.0f (%s), on the path or in the receiving host",
                     record_number(figures, METRIC_LOST),
                     percent_at(figures, METRIC_LOSS_RATIO).text);
    else if (record_get(figures, METRIC_LOST))
        text_add_row(text, "lost on the path", "%s%.0f (%s)", inexact ? "at most " : "",
                     record_number(figures, METRIC_LOST),
                     percent_at(figures, METRIC_LOSS_RATIO).text);
    if (record_number(figures, METRIC_HOST_DROPPED) > 0)
        text_add_row(text, "dropped by the host", "%s%.0f", inexact ? "at least " : "",
                     record_number(figures, METRIC_HOST_DROPPED));
    if (record_number(figures, METRIC_LOSS_BURSTS) > 0)
        text_add_row(text, "loss bursts", "%.0f, the longest of %.0f",
                     record_number(figures, METRIC_LOSS_BURSTS),
                     record_number(figures, METRIC_LONGEST_LOSS_BURST));
    if (record_number(figures, METRIC_DUPLICATED) > 0)
        text_add_row(text, "duplicated", "%.0f", record_number(figures, METRIC_DUPLICATED));
    if (record_number(figures, METRIC_REORDERED) > 0)
        text_add_row(text, "reordered", "%.0f, by up to %.0f places",
                     record_number(figures, METRIC_REORDERED),
                     record_number(figures, METRIC_REORDER_EXTENT));
    if (record_number(figures, METRIC_TOO_LATE) > 0)
        text_add_row(text, "too late to count", "%.0f", record_number(figures, METRIC_TOO_LATE));
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    if (record_number(figures, METRIC_RECEIVED) == 1)
        text_add_row(text, "throughput", "unknown: one datagram shows no rate");
    else if (record_get(figures, METRIC_SENT_BPS))
        text_add_row(text, "throughput", "%s of %s sent",
                     rate_at(figures, METRIC_THROUGHPUT_BPS).text,
                     rate_at(figures, METRIC_SENT_BPS).text);
    else
        text_add_row(text, "throughput", "%s", rate_at(figures, METRIC_THROUGHPUT_BPS).text);
    add_counts(text, figures);
    if (record_get(figures, METRIC_JITTER_S))
        text_add_row(text, "jitter", "%s", time_at(figures, METRIC_JITTER_S).text);
    if (record_get(figures, METRIC_DELAY_MAX_S))
        text_add_row(text, "delay above minimum", "median %s, 99%% under %s, max %s",
                     time_at(figures, METRIC_DELAY_MEDIAN_S).text,
                     time_at(figures, METRIC_DELAY_P99_S).text,
                     time_at(figures, METRIC_DELAY_MAX_S).text);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s, %s%s lost, jitter %s", rate_at(figures, METRIC_THROUGHPUT_BPS).text,
             record_flag(figures, METRIC_HOST_DROPPED_AT_LEAST) ? "at most " : "",
             percent_at(figures, METRIC_LOSS_RATIO).text, time_at(figures, METRIC_JITTER_S).text);
}

static void describe_interval(struct text *text, const json_t *event)
{
    if (record_number(event, KEY_ROW) == 0)
        text_add(text, "%-8s %15s %14s %10s %10s %10s\n", "", "seconds", "delivered", "received",
                 "missing", "jitter");
    char span[48];
    snprintf(span, sizeof span, "%.2f-%.2f", record_number(event, KEY_START_S),
             record_number(event, KEY_END_S));
    text_add(text, "%-8s %15s %14s %10.0f %10.0f %10s\n", record_text_or(event, KEY_DIRECTION, ""),
             span, rate_at(event, METRIC_THROUGHPUT_BPS).text,
             record_number(event, METRIC_RECEIVED), record_number(event, KEY_MISSING),
             time_at(event, METRIC_JITTER_S).text);
}

const struct layout layout_udp = {
    .probe = "udp",
    .metrics = IN_UDP,
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_interval = describe_interval,
};
