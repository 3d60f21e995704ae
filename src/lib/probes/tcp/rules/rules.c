#include "probes/tcp/rules/rules.h"

#include "base/debug.h"
#include "base/units.h"
#include "probes/tcp/rules/buffer.h"
#include "probes/tcp/rules/disk.h"
#include "probes/tcp/rules/limit.h"
#include "probes/tcp/rules/middlebox.h"
#include "probes/tcp/rules/policer.h"
#include "record/findings.h"

/* One end of the transfer, and the settings that size its buffer. */
struct end {
    const char *name;
    const json_t *figures;
    const char *buffer, *autotuning_limit, *request_limit;
};

struct transfer {
    json_t *record;
    enum direction direction;
    const json_t *figures;
    struct end sender, receiver;
    double streams;
};

/* The path's capacity is unknown, so advice aims at a round rate well above the present one. */
static double next_goal_bps(double bps)
{
    return pow(10, ceil(log10(4 * fmax(bps, 1))));
}

static bool is_clamped(const struct end *end)
{
    return record_number(end->figures, KEY_GRANTED_BYTES) <
           record_number(end->figures, KEY_REQUESTED_BYTES);
}

static void advise_autotuning(json_t *finding, const struct end *end, double wanted, double goal,
                              const char *or_streams)
{
    double most = record_number(end->figures, KEY_BUFFER_MAX_BYTES);
    if (record_flag(end->figures, KEY_AUTOTUNING_OFF))
        finding_set_remedy(finding,
                           "Turn autotuning on at %s: sysctl -w "
                           "net.ipv4.tcp_moderate_rcvbuf=1",
                           end->name);
    else if (isnan(most))
        finding_set_remedy(finding, "Allow a buffer of %s on %s for %s (on Linux, %s)%s.",
                           size_phrase(wanted).text, end->name, rate_phrase(goal).text,
                           end->autotuning_limit, or_streams);
    else if (record_number(end->figures, KEY_BUFFER_BYTES) < 0.9 * most)
        finding_set_remedy(finding,
                           "Autotuning on %s stayed below the %s that %s allows. Try "
                           "--window %.0fK%s.",
                           end->name, size_phrase(most).text, end->autotuning_limit, wanted / 2048,
                           or_streams);
    else
        finding_set_remedy(finding,
                           "Raise %s on %s from %s to %s for %s%s: "
                           "sysctl -w %s='%.0f %.0f %.0f'",
                           end->autotuning_limit, end->name, size_phrase(most).text,
                           size_phrase(wanted).text, rate_phrase(goal).text, or_streams,
                           end->autotuning_limit, record_number(end->figures, KEY_BUFFER_MIN_BYTES),
                           record_number(end->figures, KEY_BUFFER_DEFAULT_BYTES), wanted);
}

static void find_window_limited(const struct transfer *transfer, const struct end *end,
                                double bytes)
{
    double rtt = record_number(transfer->figures, METRIC_RTT_MEAN_S);
    double allowed = 8 * bytes / rtt;
    if (!isfinite(allowed))
        return;
    /* A send buffer also holds the kernel's overhead and what is not sent yet. */
    const char *bound = end == &transfer->sender ? "at most " : "";
    json_t *finding = record_add_finding(
        transfer->record, FINDING_WINDOW_LIMITED, transfer->direction,
        "The %s on %s stopped at %s; at an RTT of %s that allows %s%s%s.", end->buffer, end->name,
        size_phrase(bytes).text, time_phrase(rtt).text, bound, rate_phrase(allowed).text,
        transfer->streams > 1 ? " a stream" : "");
    double goal = next_goal_bps(allowed), wanted = buffer_for(goal, rtt);
    const struct end *unscaled = record_flag(transfer->sender.figures, KEY_SCALING_OFF)
                                     ? &transfer->sender
                                     : &transfer->receiver;
    record_set_text(finding, KEY_HOST, end->name);
    if (end == &transfer->receiver && record_flag(unscaled->figures, KEY_SCALING_OFF))
        finding_set_remedy(finding,
                           "Turn window scaling on at %s: sysctl -w "
                           "net.ipv4.tcp_window_scaling=1",
                           unscaled->name);
    else if (end == &transfer->receiver && lacks_window_scaling(transfer->figures) &&
             bytes >= 0.9 * UNSCALED_WINDOW_BYTES)
        finding_set_remedy(finding,
                           "The connection has no window scaling, so a larger buffer will not "
                           "help. If it is on at both hosts (on Linux, "
                           "net.ipv4.tcp_window_scaling), a middlebox strips the option.");
    else if (is_clamped(end))
        finding_set_remedy(finding,
                           "Raise %s on %s, or leave out --window so that autotuning sizes "
                           "the buffer.",
                           end->request_limit, end->name);
    else if (record_get(end->figures, KEY_REQUESTED_BYTES))
        finding_set_remedy(finding, "Leave out --window, or raise it to %s for %s.",
                           size_phrase(wanted / 2).text, rate_phrase(goal).text);
    else
        advise_autotuning(finding, end, wanted, goal,
                          transfer->streams > 1 ? "" : ", or use more streams");
}

static void find_clamped(const struct transfer *transfer, const struct end *end)
{
    if (!is_clamped(end))
        return;
    double requested = record_number(end->figures, KEY_REQUESTED_BYTES);
    json_t *finding =
        record_add_finding(transfer->record, FINDING_WINDOW_CLAMPED, transfer->direction,
                           "The %s on %s was granted %s of the %s requested: %s allows no more.",
                           end->buffer, end->name, size_at(end->figures, KEY_GRANTED_BYTES).text,
                           size_phrase(requested).text, end->request_limit);
    record_set_text(finding, KEY_HOST, end->name);
    finding_set_remedy(finding, "Leave out --window, or on %s run: sysctl -w %s=%.0f", end->name,
                       end->request_limit, requested);
}

static void find_busy_thread(const struct transfer *transfer, const struct end *end)
{
    double busy = record_number(end->figures, KEY_BUSIEST_THREAD_RATIO);
    bool starved = record_number(end->figures, KEY_CPU_RATIO) < 0.6 * busy;
    json_t *finding = record_add_finding(
        transfer->record, FINDING_HOST_LIMITED, transfer->direction,
        "The %s thread on %s was %s %s of the time, so the path may carry more than %s.",
        end == &transfer->sender ? "sending" : "receiving", end->name,
        starved ? "running or waiting for a processor" : "busy", percent_phrase(busy).text,
        rate_at(transfer->figures, METRIC_THROUGHPUT_BPS).text);
    record_set_text(finding, KEY_HOST, end->name);
    if (starved)
        finding_set_remedy(
            finding, "Free a processor on %s, or choose an idle one with --affinity.", end->name);
    else if (transfer->streams == 1)
        finding_set_remedy(finding, "Spread the work over more processors with --streams.");
    else
        finding_set_remedy(finding,
                           "Give the test more or faster processors on %s, and check its offloads "
                           "with sonde-host.",
                           end->name);
}

static void find_stalled_receiver(const struct transfer *transfer)
{
    const char *name = transfer->receiver.name;
    json_t *finding = record_add_finding(
        transfer->record, FINDING_HOST_LIMITED, transfer->direction,
        "The receiver on %s stopped reading: its window was zero for %s of the %s.", name,
        time_at(transfer->figures, KEY_ZERO_WINDOW_S).text,
        time_at(transfer->figures, METRIC_DURATION_S).text);
    record_set_text(finding, KEY_HOST, name);
    finding_set_remedy(
        finding, "Look for what holds the process up on %s: other load, a CPU quota or swapping.",
        name);
}

static void find_interrupts(const struct transfer *transfer, const struct end *end)
{
    json_t *finding =
        record_add_finding(transfer->record, FINDING_HOST_LIMITED, transfer->direction,
                           "The processor on %s that takes this transfer's packets spent %s of its "
                           "time on interrupts, so the path may carry more than %s.",
                           end->name, percent_at(end->figures, KEY_INTERRUPT_RATIO).text,
                           rate_at(transfer->figures, METRIC_THROUGHPUT_BPS).text);
    record_set_text(finding, KEY_HOST, end->name);
    finding_set_remedy(finding,
                       "See how the card's queues on %s are spread over processors "
                       "(/proc/interrupts, ethtool -l), and check its offloads with sonde-host.",
                       end->name);
}

static void find_host_limited(const struct transfer *transfer, const struct end *end)
{
    if (end == &transfer->receiver && receiver_stalled(transfer->figures) &&
        !(record_number(end->figures, KEY_BUSIEST_THREAD_RATIO) >= 0.5))
        find_stalled_receiver(transfer);
    else if (is_swamped_by_interrupts(end->figures))
        find_interrupts(transfer, end);
    else
        find_busy_thread(transfer, end);
}

/* Streams that share a queue differ severalfold, but not tenfold. One that has finished its share
 * of --bytes is idle too, so the bytes must fall short as well. */
static void find_starved_stream(const struct transfer *transfer)
{
    const json_t *streams = record_get(transfer->figures, METRIC_STREAMS);
    double others = (double)json_array_size(streams) - 1;
    size_t slowest = 0;
    json_each (i, stream, streams)
        if (record_number(stream, METRIC_THROUGHPUT_BPS) <
            record_number(json_array_get(streams, slowest), METRIC_THROUGHPUT_BPS))
            slowest = i;
    double rate = record_number(json_array_get(streams, slowest), METRIC_THROUGHPUT_BPS);
    double bytes = record_number(json_array_get(streams, slowest), METRIC_BYTES);
    double usual = (record_number(transfer->figures, METRIC_THROUGHPUT_BPS) - rate) / others;
    if (others < 1 ||
        !(rate < 0.1 * usual &&
          bytes < 0.5 * (record_number(transfer->figures, METRIC_BYTES) - bytes) / others))
        return;
    json_t *finding =
        record_add_finding(transfer->record, FINDING_STREAM_STARVED, transfer->direction,
                           "Stream %zu of %.0f got %s, while the others averaged %s.", slowest + 1,
                           others + 1, rate_phrase(rate).text, rate_phrase(usual).text);
    finding_set_remedy(
        finding, "If that recurs, look for one bad link in an ECMP group or LAG, or a firewall "
                 "that drops a connection. A very short queue can starve a stream too.");
}

static void find_unclear_limit(const struct transfer *transfer)
{
    json_t *finding = record_add_finding(
        transfer->record, FINDING_LIMIT_UNCLEAR, transfer->direction,
        "The sender reached its window limit in most round trips, but the RTT also rose from "
        "%s to %s, so either the window or the path may have set the rate.",
        time_at(transfer->figures, METRIC_RTT_MIN_S).text,
        time_at(transfer->figures, METRIC_RTT_MEAN_S).text);
    finding_set_remedy(finding, "Measure again with %s: if the rate rises, it was the window.",
                       transfer->streams > 1 ? "larger buffers" : "--streams 4");
}

static void find_unsettled(const struct transfer *transfer)
{
    const json_t *figures = transfer->figures;
    struct phrase duration = time_at(figures, METRIC_DURATION_S);
    json_t *finding;
    if (json_is_false(record_get(figures, KEY_SETTLED)))
        finding = record_add_finding(
            transfer->record, FINDING_NOT_SETTLED, transfer->direction,
            "The rate was still changing after %s; the figure is the mean of the last %s.",
            duration.text, time_at(figures, METRIC_MEASURED_S).text);
    else if (!record_get(figures, METRIC_SLOW_START_S) &&
             record_number(figures, METRIC_MEASURED_S) >= record_number(figures, METRIC_DURATION_S))
        finding = record_add_finding(
            transfer->record, FINDING_NOT_SETTLED, transfer->direction,
            "The test ended after %s, too soon to see a steady rate; the figure includes slow "
            "start.",
            duration.text);
    else
        return;
    finding_set_remedy(finding, "Run a longer test, such as --time 30.");
}

void diagnose_tcp(json_t *record, enum direction direction, const struct tcp_context *context)
{
    json_t *figures = record_figures(record, direction);
    if (!record_get(figures, METRIC_THROUGHPUT_BPS))
        return;
    const struct transfer transfer = {
        .record = record,
        .direction = direction,
        .figures = figures,
        .sender = {context->sender, record_get(figures, KEY_SENDER), "send buffer",
                   "net.ipv4.tcp_wmem", "net.core.wmem_max"},
        .receiver = {context->receiver, record_get(figures, KEY_RECEIVER), "receive window",
                     "net.ipv4.tcp_rmem", "net.core.rmem_max"},
        .streams = (double)context->streams,
    };
    bool is_disks_rate = disk_bound_rates(figures);
    /* The wait for a dead path spoils the shares of time and the RTT that the rules rest on. */
    enum tcp_limit limit =
        context->broke_off
            ? LIMIT_UNKNOWN
            : tcp_limit_find(figures, record_number(record, METRIC_IDLE_RTT_MIN_S), context);
    record_set_text(figures, METRIC_LIMITED_BY, tcp_limit_name(limit));
    DEBUG_DECISION("tcp: %s limit is %s: RTT %.3g ms against a minimum of %.3g, busiest threads "
                   "%.2f (sender) and %.2f (receiver), %.2f of the rounds at a buffer's end",
                   direction_name(direction),
                   tcp_limit_name(limit) ? tcp_limit_name(limit) : "unclear",
                   1e3 * record_number(figures, METRIC_RTT_MEAN_S),
                   1e3 * record_number(figures, METRIC_RTT_MIN_S),
                   record_number(figures, METRIC_SENDER_BUSIEST_THREAD_RATIO),
                   record_number(figures, METRIC_RECEIVER_BUSIEST_THREAD_RATIO),
                   record_number(figures, METRIC_HELD_RATIO));
    compare_handshakes(figures);
    if (!context->broke_off && diagnose_middlebox(record, direction, limit) &&
        limit != LIMIT_SENDER && limit != LIMIT_RECEIVER)
        limit = LIMIT_UNKNOWN; /* no buffer's setting is to blame */
    if (limit == LIMIT_PATH_OR_BUFFER)
        find_unclear_limit(&transfer);
    if (limit == LIMIT_RECEIVE_WINDOW)
        find_window_limited(&transfer, &transfer.receiver,
                            record_number(figures, METRIC_RECEIVE_WINDOW_BYTES) / transfer.streams);
    if (limit == LIMIT_SEND_BUFFER)
        find_window_limited(&transfer, &transfer.sender,
                            record_number(figures, METRIC_SENDER_BUFFER_BYTES));
    if (limit == LIMIT_SENDER || limit == LIMIT_RECEIVER) {
        record_set_flag(figures, METRIC_LOWER_BOUND, true);
        find_host_limited(&transfer, limit == LIMIT_SENDER ? &transfer.sender : &transfer.receiver);
    }
    diagnose_policer(record, direction);
    if (!context->broke_off)
        find_starved_stream(&transfer);
    find_clamped(&transfer, &transfer.sender);
    find_clamped(&transfer, &transfer.receiver);
    if (!context->broke_off && !is_disks_rate)
        find_unsettled(&transfer);
}
