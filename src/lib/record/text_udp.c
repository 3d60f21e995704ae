#include "base/units.h"
#include "record/layout.h"

#include <stdio.h>

static const struct metric metrics[] = {
    {"throughput_bps", "Payload delivered", METRIC_AVERAGED},
    {"offered_bps", "Payload rate asked for, over all streams", 0},
    {"sent_bps", "Payload rate that the sender kept", 0},
    {"bytes", "Payload bytes delivered", 0},
    {"sent", "Datagrams sent", 0},
    {"received", "Datagrams received, without duplicates", 0},
    {"lost", "Datagrams lost on the path", 0},
    {"host_dropped", "Datagrams dropped in the receiving socket", 0},
    {"host_dropped_at_least", "1 if the receiving socket may also have dropped those lost", 0},
    {"loss_ratio", "Datagrams lost on the path as a share of those sent", METRIC_AVERAGED},
    {"loss_bursts", "Runs of missing datagrams", 0},
    {"longest_loss_burst", "Datagrams in the longest such run", 0},
    {"duplicated", "Extra copies received", 0},
    {"reordered", "Datagrams that arrived after a later one", 0},
    {"reorder_extent", "Most arrivals that overtook one datagram", 0},
    {"too_late", "Arrivals too far out of order to count as received", 0},
    {"jitter_s", "Mean change in one-way delay from one datagram to the next", METRIC_AVERAGED},
    {"delay_median_s", "Median one-way delay above the least", 0},
    {"delay_p95_s", "95th percentile of one-way delay above the least", 0},
    {"delay_p99_s", "99th percentile of one-way delay above the least", 0},
    {"delay_max_s", "Longest one-way delay above the least", 0},
    {"length_bytes", "UDP payload of each datagram", 0},
};

static void add_counts(struct text *text, const json_t *figures)
{
    bool inexact = record_flag(figures, "host_dropped_at_least");
    if (record_get(figures, "sent"))
        text_add_row(text, "datagrams", "%.0f of %.0f received, %.0f bytes each",
                     record_number(figures, "received"), record_number(figures, "sent"),
                     record_number(figures, "length_bytes"));
    if (record_get(figures, "lost") && !record_get(figures, "host_dropped"))
        text_add_row(text, "lost", "%.0f (%s), on the path or in the receiving host",
                     record_number(figures, "lost"),
                     percent_phrase(record_number(figures, "loss_ratio")).text);
    else if (record_get(figures, "lost"))
        text_add_row(text, "lost on the path", "%s%.0f (%s)", inexact ? "at most " : "",
                     record_number(figures, "lost"),
                     percent_phrase(record_number(figures, "loss_ratio")).text);
    if (record_number(figures, "host_dropped") > 0)
        text_add_row(text, "dropped by the host", "%s%.0f", inexact ? "at least " : "",
                     record_number(figures, "host_dropped"));
    if (record_number(figures, "loss_bursts") > 0)
        text_add_row(text, "loss bursts", "%.0f, the longest of %.0f",
                     record_number(figures, "loss_bursts"),
                     record_number(figures, "longest_loss_burst"));
    if (record_number(figures, "duplicated") > 0)
        text_add_row(text, "duplicated", "%.0f", record_number(figures, "duplicated"));
    if (record_number(figures, "reordered") > 0)
        text_add_row(text, "reordered", "%.0f, by up to %.0f places",
                     record_number(figures, "reordered"), record_number(figures, "reorder_extent"));
    if (record_number(figures, "too_late") > 0)
        text_add_row(text, "too late to count", "%.0f", record_number(figures, "too_late"));
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    (void)record;
    if (record_number(figures, "received") == 1)
        text_add_row(text, "throughput", "unknown: one datagram shows no rate");
    else if (record_get(figures, "sent_bps"))
        text_add_row(text, "throughput", "%s of %s sent", rate_at(figures, "throughput_bps").text,
                     rate_at(figures, "sent_bps").text);
    else
        text_add_row(text, "throughput", "%s", rate_at(figures, "throughput_bps").text);
    add_counts(text, figures);
    if (record_get(figures, "jitter_s"))
        text_add_row(text, "jitter", "%s", time_at(figures, "jitter_s").text);
    if (record_get(figures, "delay_max_s"))
        text_add_row(text, "delay above least", "%s median, 99%% under %s, %s most",
                     time_at(figures, "delay_median_s").text, time_at(figures, "delay_p99_s").text,
                     time_at(figures, "delay_max_s").text);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s, %s%s lost, jitter %s", rate_at(figures, "throughput_bps").text,
             record_flag(figures, "host_dropped_at_least") ? "at most " : "",
             percent_phrase(record_number(figures, "loss_ratio")).text,
             time_at(figures, "jitter_s").text);
}

static void describe_interval(struct text *text, const json_t *event)
{
    if (record_number(event, "row") == 0)
        text_add(text, "%-8s %15s %14s %10s %10s %10s\n", "", "seconds", "delivered", "received",
                 "missing", "jitter");
    const char *direction = record_text(event, "direction");
    char span[48];
    snprintf(span, sizeof span, "%.2f-%.2f", record_number(event, "start_s"),
             record_number(event, "end_s"));
    text_add(text, "%-8s %15s %14s %10.0f %10.0f %10s\n", direction ? direction : "", span,
             rate_at(event, "throughput_bps").text, record_number(event, "received"),
             record_number(event, "missing"), time_at(event, "jitter_s").text);
}

const struct layout layout_udp = {
    .probe = "udp",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_interval = describe_interval,
};
