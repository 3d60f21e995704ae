#include "probes/tcp/rules/limit.h"

#include "base/units.h"
#include "probes/tcp/rules/disk.h"

#include <math.h>

/* Comparisons with an absent figure, which is NAN, are false: no rule fires without evidence. */

#define BUSY 0.85       /* of a thread's time */
#define NO_WIRE_S 15e-6 /* no round trip through network cards is this short */

const char *tcp_limit_name(enum tcp_limit limit)
{
    static const char *const names[] = {
        [LIMIT_PATH] = "path",
        [LIMIT_RECEIVE_WINDOW] = "receive-window",
        [LIMIT_SEND_BUFFER] = "send-buffer",
        [LIMIT_SENDER] = "sender",
        [LIMIT_RECEIVER] = "receiver",
        [LIMIT_OFFERED_RATE] = "offered-rate",
        [LIMIT_DISK] = "disk",
    };
    return names[limit];
}

/* Then a link is full, and more window or more processor would only lengthen its queue. The
 * hosts' own batching adds some delay too. */
static bool shows_queue(const json_t *figures, double loaded_rtt, double idle_rtt)
{
    double empty = fmax(record_number(figures, METRIC_RTT_MIN_S), idle_rtt);
    return loaded_rtt > 1.15 * empty + 0.002;
}

static enum tcp_limit busy_host(const json_t *figures)
{
    double sender = record_number(figures, METRIC_SENDER_BUSIEST_THREAD_RATIO);
    double receiver = record_number(figures, METRIC_RECEIVER_BUSIEST_THREAD_RATIO);
    /* Within one machine the threads share the network processing, so neither is fully busy. */
    double busy = record_number(figures, METRIC_RTT_MIN_S) < NO_WIRE_S ? BUSY / 2 : BUSY;
    if (receiver >= busy && !(sender > receiver))
        return LIMIT_RECEIVER;
    return sender >= busy ? LIMIT_SENDER : LIMIT_UNKNOWN;
}

/* The kernel's shares of time mislead alone: a pacing sender such as BBR seldom meets the window
 * that bounds it. So the data in flight is compared with each buffer too. */
static enum tcp_limit full_buffer(const json_t *figures, size_t streams)
{
    double duration = record_number(figures, METRIC_DURATION_S);
    double in_flight = record_number(figures, METRIC_THROUGHPUT_BPS) / 8 *
                       record_number(figures, METRIC_RTT_MEAN_S);
    double window_share = record_number(figures, METRIC_RECEIVE_WINDOW_LIMITED_S) / duration;
    double buffer_share = record_number(figures, METRIC_SEND_BUFFER_LIMITED_S) / duration;
    double window = record_number(figures, METRIC_RECEIVE_WINDOW_BYTES);
    double buffer = (double)streams * record_number(figures, METRIC_SENDER_BUFFER_BYTES);
    bool held = record_number(figures, METRIC_HELD_RATIO) >= 0.25;
    /* A receiver alone has no shares of time, and BBR fills only some 93% of its window. */
    double full = record_get(figures, METRIC_CWND_BYTES) ? 0.95 : 0.85;
    if (in_flight >= (held ? 0.7 : full) * window)
        return LIMIT_RECEIVE_WINDOW;
    /* A writer is woken when a third of its buffer is free, and the rest includes overhead. */
    if (held && in_flight >= 0.4 * buffer)
        return LIMIT_SEND_BUFFER;
    /* Slow recovery from loss fills either buffer too, at a rate far below what it allows. */
    if (window_share >= 0.5 && !(in_flight < 0.5 * window))
        return LIMIT_RECEIVE_WINDOW;
    return buffer_share >= 0.5 && !(in_flight < 0.25 * buffer) ? LIMIT_SEND_BUFFER : LIMIT_UNKNOWN;
}

bool buffer_cannot_grow(const json_t *host)
{
    return record_get(host, KEY_REQUESTED_BYTES) ||
           record_number(host, KEY_BUFFER_BYTES) >= 0.9 * record_number(host, KEY_BUFFER_MAX_BYTES);
}

/* A link that this transfer fills alone gives an even rate. Otherwise the longer round trips may
 * be the doing of other traffic or a radio, and a larger window may still help. */
static bool may_be_a_buffer(const json_t *figures)
{
    return record_number(figures, METRIC_HELD_RATIO) >= 0.5 &&
           record_number(figures, METRIC_PEAK_BPS) >
               1.1 * record_number(figures, METRIC_THROUGHPUT_BPS) &&
           (buffer_cannot_grow(record_get(figures, KEY_SENDER)) ||
            buffer_cannot_grow(record_get(figures, KEY_RECEIVER)));
}

static bool got_offered_rate(const json_t *figures, const struct tcp_context *context)
{
    double offered = context->offered_bps;
    /* At a low rate, one segment more or less is a large share. */
    double less_a_segment =
        offered - 8 * USUAL_SEGMENT_BYTES / record_number(figures, METRIC_MEASURED_S);
    double enough = fmax(0.8 * offered, fmin(0.95 * offered, less_a_segment));
    return offered > 0 &&
           record_number(figures, METRIC_THROUGHPUT_BPS) >= enough * (double)context->streams;
}

bool sender_misreads_window(const json_t *figures)
{
    const json_t *sender = record_get(record_get(figures, KEY_SENDER), KEY_NEGOTIATED);
    const json_t *receiver = record_get(record_get(figures, KEY_RECEIVER), KEY_NEGOTIATED);
    return json_is_false(record_get(sender, KEY_WINDOW_SCALING)) &&
           record_flag(receiver, KEY_WINDOW_SCALING) &&
           record_number(figures, METRIC_RECEIVE_WINDOW_LIMITED_S) >=
               0.5 * record_number(figures, METRIC_DURATION_S);
}

bool receiver_stalled(const json_t *figures)
{
    return record_number(figures, KEY_ZERO_WINDOW_S) >=
           0.25 * record_number(figures, METRIC_DURATION_S);
}

bool is_swamped_by_interrupts(const json_t *host)
{
    return record_number(host, KEY_INTERRUPT_RATIO) >= BUSY;
}

enum tcp_limit tcp_limit_find(const json_t *figures, double idle_rtt,
                              const struct tcp_context *context)
{
    if (got_offered_rate(figures, context))
        return LIMIT_OFFERED_RATE;
    if (disk_is_limit(figures))
        return LIMIT_DISK;
    if (sender_misreads_window(figures))
        return LIMIT_RECEIVE_WINDOW;
    if (receiver_stalled(figures))
        return LIMIT_RECEIVER;
    enum tcp_limit limit = busy_host(figures);
    double rtt = record_number(figures, METRIC_RTT_MEAN_S);
    /* A receiver that waits for a processor, or gets small writes, acknowledges late, which TCP
     * takes for a queue. The latency probes meet only the path's. */
    if (limit == LIMIT_RECEIVER || context->small_writes)
        rtt = fmin(rtt, record_number(figures, METRIC_LOADED_RTT_S));
    if (shows_queue(figures, rtt, idle_rtt))
        return may_be_a_buffer(figures) ? LIMIT_PATH_OR_BUFFER : LIMIT_PATH;
    /* A transfer that ended in slow start had not met its limit yet. */
    if (limit != LIMIT_UNKNOWN || !record_get(figures, METRIC_SLOW_START_S))
        return limit;
    limit = full_buffer(figures, context->streams);
    if (limit != LIMIT_UNKNOWN)
        return limit;
    if (is_swamped_by_interrupts(record_get(figures, KEY_RECEIVER)))
        return LIMIT_RECEIVER;
    if (is_swamped_by_interrupts(record_get(figures, KEY_SENDER)))
        return LIMIT_SENDER;
    /* Only the sender can rule out the others. */
    bool rest_ruled_out = record_get(figures, METRIC_CWND_BYTES) && !context->small_writes;
    /* BBR keeps the queue short, but builds one whenever it probes for more. */
    bool pushed_back = record_number(figures, METRIC_CONGESTION_EVENTS) > 0 ||
                       shows_queue(figures, record_number(figures, METRIC_RTT_MAX_S), idle_rtt);
    return rest_ruled_out && pushed_back ? LIMIT_PATH : LIMIT_UNKNOWN;
}
