/* The metrics of sonde-tcp, and its text. */
#include "record/layout.h"

#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define HOST_METRICS(end)                                                                          \
    {end ".cpu_ratio", "Processors that the test kept busy on the " end, 0},                       \
    {end ".busiest_thread_ratio", "Time that the " end "'s busiest thread ran or was ready to", 0},\
    {end ".host_cpu_ratio", "Use of all the " end "'s processors, by anything", 0},                \
    {end ".cpu_mhz_per_mbps", "The test's processor MHz on the " end " per Mbit/s", 0},            \
    {end ".threads", "Threads that moved the data on the " end, 0},                                \
    {end ".data_path", "How the " end " moved the data", METRIC_LABEL},                            \
    {end ".disk_bytes", "What the " end "'s disk read or committed", 0},                           \
    {end ".disk_bps", "The rate of the " end "'s disk while it was busy", 0},                      \
    {end ".disk_busy_ratio", "Time that the " end "'s disk was busy", 0},                          \
    {end ".buffer_bytes", "The " end "'s largest socket buffer at the end", 0},                    \
    {end ".buffer_min_bytes", "The least buffer that autotuning gives on the " end, 0},            \
    {end ".buffer_default_bytes", "The buffer that autotuning starts from on the " end, 0},        \
    {end ".buffer_max_bytes", "The largest buffer that autotuning gives on the " end, 0},          \
    {end ".requested_bytes", "The window requested on the " end, 0},                               \
    {end ".granted_bytes", "The window granted on the " end, 0}

static const struct metric metrics[] = {
    {"throughput_bps", "Payload delivered, after slow start", METRIC_AVERAGED},
    {"overall_bps", "Payload delivered over the whole transfer", 0},
    {"peak_bps", "The highest rate held for two round trips", 0},
    {"bytes", "Payload delivered", 0},
    {"duration_s", "Length of the transfer", 0},
    {"measured_s", "The last part of the transfer, which the throughput is the mean of", 0},
    {"limited_by", "What held the transfer back", METRIC_LABEL},
    {"slow_start_s", "Time in slow start", 0},
    {"time_to_peak_s", "Time to the peak rate", 0},
    {"loaded_rtt_s", "Median round trip under load", 0},
    {"loaded_rtt_p95_s", "95th percentile of a bystander's round trip under load", 0},
    {"loaded_loss_ratio", "A bystander's loss under load", 0},
    {"loaded_probes", "Datagrams that the bystander sent under load", 0},
    {"retransmits", "Segments sent again", 0},
    {"congestion_events", "Episodes of loss or congestion marks", 0},
    {"rtt_min_s", "TCP's least round trip", 0},
    {"rtt_mean_s", "TCP's mean round trip after slow start", 0},
    {"rtt_smoothed_s", "TCP's smoothed round trip at the end", 0},
    {"rtt_max_s", "TCP's highest smoothed round trip", 0},
    {"cwnd_bytes", "Congestion windows at the end, summed", 0},
    {"cwnd_max_bytes", "Each stream's largest congestion window, summed", 0},
    {"receive_window_bytes", "Each stream's largest window that the sender saw, summed", 0},
    {"mss_bytes", "Segment size", 0},
    {"congestion", "The sender's congestion control", METRIC_LABEL},
    {"receive_window_limited_s", "Time limited by the receive window", 0},
    {"send_buffer_limited_s", "Time limited by the send buffer", 0},
    {"sender_limited_s", "Time in which the sender had nothing to send", 0},
    {"held_ratio", "Round trips after slow start that met a buffer's end or the offered rate", 0},
    HOST_METRICS("sender"),
    HOST_METRICS("receiver"),
};
/* clang-format on */

static struct phrase count_at(const json_t *figures, const char *key)
{
    struct phrase phrase = {"-"};
    if (json_is_number(record_get(figures, key)))
        snprintf(phrase.text, sizeof phrase.text, "%.0f", record_number(figures, key));
    return phrase;
}

static struct phrase time_share(const json_t *figures, const char *key)
{
    double share = record_number(figures, key) / record_number(figures, "duration_s");
    return percent_phrase(round(100 * share) / 100);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s%s", record_flag(figures, "lower_bound") ? "at least " : "",
             rate_at(figures, "throughput_bps").text);
    if (record_text(figures, "limited_by"))
        text_add(text, ", limited by %s", record_text(figures, "limited_by"));
}

static void add_rates(struct text *text, const json_t *figures)
{
    text_add_row(text, "throughput", "%s%s, over the last %s",
                 record_flag(figures, "lower_bound") ? "at least " : "",
                 rate_at(figures, "throughput_bps").text, time_at(figures, "measured_s").text);
    if (record_text(figures, "limited_by"))
        text_add_row(text, "limited by", "%s", record_text(figures, "limited_by"));
    text_add_row(text, "overall", "%s: %s in %s", rate_at(figures, "overall_bps").text,
                 size_at(figures, "bytes").text, time_at(figures, "duration_s").text);
    if (record_get(figures, "slow_start_s") && !record_get(figures, "time_to_peak_s"))
        text_add_row(text, "slow start", "%s", time_at(figures, "slow_start_s").text);
    else if (record_get(figures, "slow_start_s"))
        text_add_row(text, "slow start", "%s; peak of %s after %s",
                     time_at(figures, "slow_start_s").text, rate_at(figures, "peak_bps").text,
                     time_at(figures, "time_to_peak_s").text);
}

static void add_delay(struct text *text, const json_t *record, const json_t *figures)
{
    const char *idle = record_get(record, "rtt.median_s") ? "rtt.median_s" : "rtt.min_s";
    if (record_get(figures, "loaded_probes"))
        text_add_row(text, "loaded RTT", "%s against %s idle; a bystander lost %s of %s datagrams",
                     time_at(figures, "loaded_rtt_s").text, time_at(record, idle).text,
                     percent_phrase(record_number(figures, "loaded_loss_ratio")).text,
                     count_at(figures, "loaded_probes").text);
    else if (record_get(figures, "loaded_rtt_s"))
        text_add_row(text, "loaded RTT", "%s against %s idle, as TCP saw it",
                     time_at(figures, "loaded_rtt_s").text, time_at(record, idle).text);
}

static void add_stack(struct text *text, const json_t *figures)
{
    const char *stack = record_text(figures, "congestion");
    if (!record_get(figures, "retransmits"))
        return;
    /* An iperf3 server that sends tells no more than this. */
    if (!record_get(figures, "congestion_events")) {
        text_add_row(text, "retransmits", "%s%s%s", count_at(figures, "retransmits").text,
                     stack ? ", with " : "", stack ? stack : "");
        return;
    }
    text_add_row(text, "TCP RTT", "least %s, mean %s, most %s", time_at(figures, "rtt_min_s").text,
                 time_at(figures, "rtt_mean_s").text, time_at(figures, "rtt_max_s").text);
    text_add_row(text, "stack", "%s, MSS %s, congestion window %s, receive window %s",
                 stack ? stack : "unknown", count_at(figures, "mss_bytes").text,
                 size_at(figures, "cwnd_bytes").text,
                 size_at(figures, "receive_window_bytes").text);
    text_add_row(text, "retransmits", "%s, in %s congestion events",
                 count_at(figures, "retransmits").text,
                 count_at(figures, "congestion_events").text);
    if (record_get(figures, "sender_limited_s"))
        text_add_row(text, "time limited by", "receive window %s, send buffer %s, sender %s",
                     time_share(figures, "receive_window_limited_s").text,
                     time_share(figures, "send_buffer_limited_s").text,
                     time_share(figures, "sender_limited_s").text);
}

static void add_host(struct text *text, const json_t *figures, const char *end)
{
    const json_t *host = record_get(figures, end);
    if (!record_text(host, "data_path"))
        return;
    struct text line = {0};
    text_add(&line, "%s of a CPU", percent_phrase(record_number(host, "cpu_ratio")).text);
    if (record_get(host, "cpu_mhz_per_mbps"))
        text_add(&line, ", %.3g MHz per Mbit/s", record_number(host, "cpu_mhz_per_mbps"));
    text_add(&line, " (%s)", record_text(host, "data_path"));
    if (record_get(host, "disk_bps"))
        text_add(&line, "; disk %s, busy %s", rate_at(host, "disk_bps").text,
                 percent_phrase(record_number(host, "disk_busy_ratio")).text);
    if (record_get(host, "requested_bytes"))
        text_add(&line, "; window %s of %s requested", size_at(host, "granted_bytes").text,
                 size_at(host, "requested_bytes").text);
    char *words = text_finish(&line);
    text_add_row(text, end, "%s", words ? words : "");
    free(words);
}

static void add_streams(struct text *text, const json_t *streams)
{
    static const char format[] = "  %6s %14s %10s %12s %10s %10s\n";
    if (json_array_size(streams) < 2)
        return;
    text_add(text, format, "stream", "throughput", "bytes", "retransmits", "RTT", "cwnd");
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        text_add(text, format, number, rate_at(stream, "throughput_bps").text,
                 size_at(stream, "bytes").text, count_at(stream, "retransmits").text,
                 time_at(stream, "rtt_smoothed_s").text, size_at(stream, "cwnd_bytes").text);
    }
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    add_rates(text, figures);
    add_delay(text, record, figures);
    add_stack(text, figures);
    add_host(text, figures, "sender");
    add_host(text, figures, "receiver");
    add_streams(text, record_get(figures, "streams"));
}

static void describe_interval(struct text *text, const json_t *event)
{
    static const char format[] = "%-8s %15s %14s %10s %10s %12s %10s\n";
    if (record_number(event, "row") == 0)
        text_add(text, format, "", "seconds", "delivered", "RTT", "spread", "retransmits", "cwnd");
    const char *direction = record_text(event, "direction");
    char span[48];
    snprintf(span, sizeof span, "%.2f-%.2f", record_number(event, "start_s"),
             record_number(event, "end_s"));
    text_add(text, format, direction ? direction : "", span, rate_at(event, "throughput_bps").text,
             time_at(event, "rtt_median_s").text, time_at(event, "rtt_spread_s").text,
             count_at(event, "retransmits").text, size_at(event, "cwnd_bytes").text);
}

const struct layout layout_tcp = {
    .probe = "tcp",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_interval = describe_interval,
};
