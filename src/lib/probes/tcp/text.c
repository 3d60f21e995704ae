#include "format/layout.h"

#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>

static struct phrase count_at(const json_t *figures, enum key key)
{
    struct phrase phrase = {"-"};
    if (json_is_number(record_get(figures, key)))
        snprintf(phrase.text, sizeof phrase.text, "%.0f", record_number(figures, key));
    return phrase;
}

static struct phrase time_share(const json_t *figures, enum key key)
{
    double share = record_number(figures, key) / record_number(figures, METRIC_DURATION_S);
    return percent_phrase(round(100 * share) / 100);
}

static void describe_briefly(struct text *text, const json_t *figures)
{
    text_add(text, "%s%s", record_flag(figures, METRIC_LOWER_BOUND) ? "at least " : "",
             rate_at(figures, METRIC_THROUGHPUT_BPS).text);
    if (record_text(figures, METRIC_LIMITED_BY))
        text_add(text, ", limited by %s", record_text(figures, METRIC_LIMITED_BY));
}

static void add_rates(struct text *text, const json_t *figures)
{
    text_add_row(text, "throughput", "%s%s, over the last %s",
                 record_flag(figures, METRIC_LOWER_BOUND) ? "at least " : "",
                 rate_at(figures, METRIC_THROUGHPUT_BPS).text,
                 time_at(figures, METRIC_MEASURED_S).text);
    if (record_text(figures, METRIC_LIMITED_BY))
        text_add_row(text, "limited by", "%s", record_text(figures, METRIC_LIMITED_BY));
    text_add_row(text, "overall", "%s: %s in %s", rate_at(figures, METRIC_OVERALL_BPS).text,
                 size_at(figures, METRIC_BYTES).text, time_at(figures, METRIC_DURATION_S).text);
    if (record_get(figures, METRIC_SLOW_START_S) && !record_get(figures, METRIC_TIME_TO_PEAK_S))
        text_add_row(text, "slow start", "%s", time_at(figures, METRIC_SLOW_START_S).text);
    else if (record_get(figures, METRIC_SLOW_START_S))
        text_add_row(text, "slow start", "%s; peak of %s after %s",
                     time_at(figures, METRIC_SLOW_START_S).text,
                     rate_at(figures, METRIC_PEAK_BPS).text,
                     time_at(figures, METRIC_TIME_TO_PEAK_S).text);
}

static void add_delay(struct text *text, const json_t *record, const json_t *figures)
{
    enum key idle = record_get(record, METRIC_IDLE_RTT_MEDIAN_S) ? METRIC_IDLE_RTT_MEDIAN_S
                                                                 : METRIC_IDLE_RTT_MIN_S;
    if (record_get(figures, METRIC_LOADED_PROBES))
        text_add_row(text, "loaded RTT", "%s against %s idle; %s of %s latency probes lost",
                     time_at(figures, METRIC_LOADED_RTT_S).text, time_at(record, idle).text,
                     percent_at(figures, METRIC_LOADED_LOSS_RATIO).text,
                     count_at(figures, METRIC_LOADED_PROBES).text);
    else if (record_get(figures, METRIC_LOADED_RTT_S))
        text_add_row(text, "loaded RTT", "%s against %s idle, as TCP saw it",
                     time_at(figures, METRIC_LOADED_RTT_S).text, time_at(record, idle).text);
}

static void add_congestion_control(struct text *text, const json_t *figures)
{
    const char *cc_name = record_text(figures, METRIC_CONGESTION);
    if (!record_get(figures, METRIC_RETRANSMITS))
        return;
    /* An iperf3 server that sends reports only the retransmits and the congestion control. */
    if (!record_get(figures, METRIC_CONGESTION_EVENTS)) {
        text_add_row(text, "retransmits", "%s%s%s", count_at(figures, METRIC_RETRANSMITS).text,
                     cc_name ? ", with " : "", cc_name ? cc_name : "");
        return;
    }
    text_add_row(text, "TCP RTT", "min %s, mean %s, max %s",
                 time_at(figures, METRIC_RTT_MIN_S).text, time_at(figures, METRIC_RTT_MEAN_S).text,
                 time_at(figures, METRIC_RTT_MAX_S).text);
    text_add_row(text, "congestion control", "%s, MSS %s, congestion window %s, receive window %s",
                 cc_name ? cc_name : "unknown", count_at(figures, METRIC_MSS_BYTES).text,
                 size_at(figures, METRIC_CWND_BYTES).text,
                 size_at(figures, METRIC_RECEIVE_WINDOW_BYTES).text);
    text_add_row(text, "retransmits", "%s, in %s congestion events",
                 count_at(figures, METRIC_RETRANSMITS).text,
                 count_at(figures, METRIC_CONGESTION_EVENTS).text);
    if (record_get(figures, METRIC_SENDER_LIMITED_S))
        text_add_row(text, "time limited by", "receive window %s, send buffer %s, sender %s",
                     time_share(figures, METRIC_RECEIVE_WINDOW_LIMITED_S).text,
                     time_share(figures, METRIC_SEND_BUFFER_LIMITED_S).text,
                     time_share(figures, METRIC_SENDER_LIMITED_S).text);
}

static void add_middlebox(struct text *text, const json_t *figures)
{
    if (record_text(figures, KEY_STRIPPED_OPTIONS))
        text_add_row(text, "options stripped", "%s", record_text(figures, KEY_STRIPPED_OPTIONS));
    if (record_get(figures, KEY_UNCLAMPED_MSS_BYTES))
        text_add_row(text, "MSS clamped", "from %s to %s",
                     count_at(figures, KEY_UNCLAMPED_MSS_BYTES).text,
                     count_at(figures, METRIC_MSS_BYTES).text);
}

static void add_host(struct text *text, const json_t *figures, enum key end)
{
    const json_t *host = record_get(figures, end);
    if (!record_text(host, KEY_DATA_PATH))
        return;
    struct text line = {0};
    text_add(&line, "%s of a CPU", percent_at(host, KEY_CPU_RATIO).text);
    if (record_get(host, KEY_CPU_MHZ_PER_MBPS))
        text_add(&line, ", %.3g MHz per Mbit/s", record_number(host, KEY_CPU_MHZ_PER_MBPS));
    text_add(&line, " (%s)", record_text(host, KEY_DATA_PATH));
    double drops = record_number(figures, end == KEY_SENDER ? KEY_SENDER_QUEUE_DROPS
                                                            : KEY_RECEIVER_INTERFACE_DROPS);
    if (drops > 0)
        text_add(&line, "; its %s dropped %.0f", end == KEY_SENDER ? "qdisc" : "interface", drops);
    if (record_get(host, KEY_DISK_BPS))
        text_add(&line, "; disk %s, busy %s", rate_at(host, KEY_DISK_BPS).text,
                 percent_at(host, KEY_DISK_BUSY_RATIO).text);
    if (record_get(host, KEY_REQUESTED_BYTES))
        text_add(&line, "; window %s of %s requested", size_at(host, KEY_GRANTED_BYTES).text,
                 size_at(host, KEY_REQUESTED_BYTES).text);
    char *words = text_finish(&line);
    text_add_row(text, key_path(end), "%s", words ? words : "");
    free(words);
}

static void add_streams(struct text *text, const json_t *streams)
{
    static const char format[] = "  %6s %14s %10s %12s %10s %10s\n";
    if (json_array_size(streams) < 2)
        return;
    text_add(text, format, "stream", "throughput", "bytes", "retransmits", "RTT", "cwnd");
    json_each (i, stream, streams) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        text_add(text, format, number, rate_at(stream, METRIC_THROUGHPUT_BPS).text,
                 size_at(stream, METRIC_BYTES).text, count_at(stream, METRIC_RETRANSMITS).text,
                 time_at(stream, METRIC_RTT_SMOOTHED_S).text,
                 size_at(stream, METRIC_CWND_BYTES).text);
    }
}

static void describe(struct text *text, const json_t *record, const json_t *figures)
{
    add_rates(text, figures);
    add_delay(text, record, figures);
    add_congestion_control(text, figures);
    add_middlebox(text, figures);
    add_host(text, figures, KEY_SENDER);
    add_host(text, figures, KEY_RECEIVER);
    add_streams(text, record_get(figures, METRIC_STREAMS));
}

static void describe_interval(struct text *text, const json_t *event)
{
    static const char format[] = "%-8s %15s %14s %10s %10s %12s %10s\n";
    if (record_number(event, KEY_ROW) == 0)
        text_add(text, format, "", "seconds", "delivered", "RTT", "spread", "retransmits", "cwnd");
    char span[48];
    snprintf(span, sizeof span, "%.2f-%.2f", record_number(event, KEY_START_S),
             record_number(event, KEY_END_S));
    text_add(text, format, record_text_or(event, KEY_DIRECTION, ""), span,
             rate_at(event, METRIC_THROUGHPUT_BPS).text, time_at(event, KEY_RTT_MEDIAN_S).text,
             time_at(event, KEY_RTT_SPREAD_S).text, count_at(event, METRIC_RETRANSMITS).text,
             size_at(event, METRIC_CWND_BYTES).text);
}

const struct layout layout_tcp = {
    .probe = "tcp",
    .metrics = IN_TCP,
    .describe = describe,
    .describe_briefly = describe_briefly,
    .describe_interval = describe_interval,
};
