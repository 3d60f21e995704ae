#include "iperf3/udp.h"

#include "iperf3/queue_probe.h"
#include "iperf3/udp_streams.h"
#include "net/clock.h"
#include "net/transmit.h"
#include "probes/udp/rules.h"

/* For datagrams that were held back, or that the server has yet to read: it counts none after the
 * client's last word. */
#define STRAGGLER_WAIT (50 * MILLISECOND)
#define ENDLESS (SECOND * 86400 * 365)

/* iperf3's jitter starts from 0 and moves a sixteenth of the way with each datagram. */
enum { JITTER_SETTLES_AFTER = 64 };

/* ---- The client ---- */

static void keep_intervals(struct iperf3_streams *streams)
{
    struct udp_interval interval;
    while (streams->receiver && udp_receiver_take_interval(streams->receiver, &interval)) {
        json_t *row = udp_outcome_add_interval(&streams->outcomes[REVERSE],
                                               &streams->plans[REVERSE], &interval);
        session_report_interval(streams->test->session, REVERSE, row);
        json_decref(row);
    }
}

static nanos straggler_wait(const struct session *session)
{
    return STRAGGLER_WAIT + session->rtt / 4;
}

/* A server may stop at its byte count, and the last datagrams may be lost. */
static bool has_received_enough(struct iperf3_streams *streams)
{
    struct session *session = streams->test->session;
    const struct udp_plan *plan = &streams->plans[REVERSE];
    nanos gap = nanos_from_seconds(fmin((double)plan->streams / udp_plan_frequency(plan), 1e6));
    nanos idle = iperf3_streams_idle_for(streams) - 2 * gap;
    if (idle > session->settings->silence)
        return true;
    if (!plan->bytes)
        return clock_monotonic() - streams->started_at >= plan->time;
    uint64_t expected = udp_receiver_figures(streams->receiver, NULL).sent;
    return expected >= udp_plan_count(plan) * plan->streams ||
           (expected > 0 && idle > SECOND + session->rtt);
}

static bool is_complete(struct iperf3_streams *streams)
{
    nanos since_sent = clock_monotonic() - streams->sent_at;
    return !streams->sender && since_sent >= straggler_wait(streams->test->session) &&
           (!streams->receiver || has_received_enough(streams));
}

/* The client's last word travels behind its datagrams, so its delay shows a queue that still held
 * some of them. If it is lost, the delay reads long and the throughput low. That TCP resent it does
 * not tell the two apart, since a long queue causes that too. */
struct last_word {
    nanos said_at, answered_at;
    nanos probe_answered_at; /* shows a queue that had emptied before the word */
};

static bool say_last_word(struct iperf3_test *test, struct last_word *word)
{
    word->said_at = clock_monotonic();
    bool is_answered = iperf3_stop(test);
    word->answered_at = clock_monotonic();
    return is_answered;
}

/* How long the arrivals took, if a queue made that longer than the sending; otherwise NAN. A lost
 * message of the server's can inflate either view of the delay, but not both. */
static double forward_span_s(const struct iperf3_streams *streams, const struct last_word *word)
{
    double said_s = nanos_to_seconds(word->said_at - streams->started_at);
    double by_server = streams->theirs.streams[0].seconds - said_s;
    double by_answer = nanos_to_seconds(word->answered_at - word->said_at);
    double queue_s = fmin(by_server, by_answer) - nanos_to_seconds(streams->test->session->rtt);
    double least_seen_s = nanos_to_seconds(STRAGGLER_WAIT) / 5;
    if (queue_s > least_seen_s)
        return said_s + queue_s;
    /* With a stream the other way too, only loss tells that the queue was on this one. */
    if (streams->receiver && streams->outcomes[FORWARD].figures.lost == 0)
        return NAN;
    double probed_s = nanos_to_seconds(word->probe_answered_at - streams->started_at -
                                       streams->test->session->rtt);
    return probed_s <= said_s + least_seen_s ? probed_s : NAN;
}

/* The server's own count of losses misses those at the end, so its bytes are used. */
static void take_forward(struct iperf3_streams *streams, const struct last_word *word)
{
    const struct udp_plan *plan = &streams->plans[FORWARD];
    struct udp_outcome *outcome = &streams->outcomes[FORWARD];
    struct udp_figures *figures = &outcome->figures;
    for (size_t i = 0; i < plan->streams; i++) {
        const struct iperf3_stream_result *theirs = &streams->theirs.streams[i];
        uint64_t received = MIN((uint64_t)theirs->bytes / plan->length, outcome->sent.counts[i]);
        figures->sent += outcome->sent.counts[i];
        figures->received += received;
        figures->jitter_s +=
            received >= JITTER_SETTLES_AFTER ? theirs->jitter_s / (double)plan->streams : NAN;
    }
    figures->lost = figures->sent - figures->received;
    figures->span_s = forward_span_s(streams, word);
    outcome->is_complete = true;
}

static void take_reverse(struct iperf3_streams *streams)
{
    const struct udp_plan *plan = &streams->plans[REVERSE];
    struct udp_outcome *outcome = &streams->outcomes[REVERSE];
    const struct iperf3_stream_result *theirs =
        &streams->theirs.streams[iperf3_first_stream(streams->test, REVERSE)];
    outcome->is_complete = streams->theirs.count > 0;
    for (size_t i = 0; i < plan->streams; i++)
        outcome->sent.counts[i] = (uint64_t)theirs[i].packets;
    /* With a byte count, the server's time includes however long it then sat idle. */
    if (!plan->bytes && isfinite(theirs->seconds))
        outcome->sent.duration = nanos_from_seconds(theirs->seconds);
    outcome->figures = udp_receiver_figures(streams->receiver, outcome->sent.counts);
}

static void leave_out_unknowns(json_t *forward)
{
    static const enum key keys[] = {
        METRIC_HOST_DROPPED, METRIC_LOSS_BURSTS, METRIC_LONGEST_LOSS_BURST, METRIC_DUPLICATED,
        METRIC_REORDERED,    METRIC_TOO_LATE,    METRIC_REORDER_EXTENT,     METRIC_DELAY_MEDIAN_S,
        METRIC_DELAY_P95_S,  METRIC_DELAY_P99_S, METRIC_DELAY_MAX_S};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_del(forward, key_path(keys[i]));
}

static void conclude(struct iperf3_streams *streams, enum direction direction,
                     const struct udp_options *options, json_t *record)
{
    struct session *session = streams->test->session;
    const struct udp_outcome *outcome = &streams->outcomes[direction];
    const struct udp_plan *plan = &streams->plans[direction];
    udp_outcome_record(outcome, plan, direction, record);
    if (direction == FORWARD)
        leave_out_unknowns(record_figures(record, FORWARD));
    const struct udp_facts facts = {.packet_bytes =
                                        plan->length + (size_t)address_udp_overhead(&session->peer),
                                    .mtu_bytes = transmit_path_mtu(plan->fds[0]),
                                    .asked_buffer_bytes = (size_t)options->window,
                                    .sender_blocked = outcome->sent.blocked,
                                    .held_s = nanos_to_seconds(outcome->sent.held)};
    diagnose_udp(record, direction, &facts);
    if (outcome->is_complete && outcome->figures.received == 0)
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "none of the %s datagrams of %zu bytes arrived, although small ones pass; try "
                    "a smaller --length",
                    direction_name(direction), plan->length);
}

static void measure(struct iperf3_streams *streams, const struct udp_options *options,
                    json_t *record)
{
    struct iperf3_test *test = streams->test;
    struct session *session = test->session;
    int probe = -1;
    for (bool was_sending = streams->sender; !is_complete(streams) && iperf3_streams_turn(streams);
         was_sending = streams->sender) {
        if (was_sending && !streams->sender)
            probe = queue_probe_send(session);
        keep_intervals(streams);
    }
    struct last_word word = {0};
    if (!has_failed(&session->failure) && say_last_word(test, &word) && streams->receiver)
        session_poll(session, NULL, 0, clock_monotonic() + straggler_wait(session));
    word.probe_answered_at = queue_probe_finish(session, &probe);
    iperf3_streams_stop(streams);
    keep_intervals(streams);
    if (!has_failed(&session->failure) &&
        iperf3_exchange_results(test, &streams->ours, &streams->theirs) && streams->ours.sent_any)
        take_forward(streams, &word);
    if (streams->receiver)
        take_reverse(streams);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (settings_measure(session->settings, direction))
            conclude(streams, direction, options, record);
}

void udp_measure_iperf3(struct session *session, const struct udp_options *options, json_t *record)
{
    const struct udp_plan plan = udp_plan_from(options, 0);
    struct iperf3_test test = {
        .session = session,
        .parameters = iperf3_parameters_from(session->settings, plan.bytes ? 0 : plan.time)};
    test.parameters.udp = test.parameters.long_counters = true;
    test.parameters.bytes = options->bytes;
    test.parameters.streams = options->streams;
    test.parameters.length = options->length;
    test.parameters.window = options->window;
    test.parameters.rate_bps = options->rate_bps;
    struct iperf3_streams *streams =
        iperf3_begin(&test, udp_prepare_socket, (void *)options, record)
            ? iperf3_streams_start(&test, &plan)
            : NULL;
    if (streams)
        measure(streams, options, record);
    iperf3_streams_free(streams);
    iperf3_end(&test);
}

/* ---- The server ---- */

static void mark_warm(struct iperf3_streams *streams)
{
    iperf3_streams_count_arrivals(streams);
    for (size_t i = 0; i < streams->ours.count; i++) {
        struct iperf3_stream_result *result = &streams->ours.streams[i];
        result->omitted_packets = result->packets;
        result->omitted_lost = result->lost;
    }
}

/* The sender is not asked at the end of the warm-up: its rate is even, so its share follows. */
static void leave_out_warm_up(struct iperf3_streams *streams)
{
    const struct iperf3_parameters *parameters = &streams->test->parameters;
    const size_t first_sent = iperf3_first_stream(streams->test, REVERSE);
    for (size_t i = 0; parameters->omit_s && i < streams->ours.count; i++) {
        struct iperf3_stream_result *result = &streams->ours.streams[i];
        double omit_s = fmin((double)parameters->omit_s, result->seconds);
        if (streams->ours.sent_any && i >= first_sent && omit_s > 0)
            result->omitted_packets = llround((double)result->packets * omit_s / result->seconds);
        result->bytes -= (result->omitted_packets - result->omitted_lost) * parameters->length;
        result->seconds -= omit_s;
    }
}

void udp_serve_iperf3(struct iperf3_test *test, const void *values)
{
    struct session *session = test->session;
    const struct udp_options *options = values;
    /* A client with a byte count waits until that much has arrived, whatever is lost. */
    struct udp_plan plan = udp_plan_from(options, 0);
    plan.bytes = 0;
    plan.time = options->time ? options->time : ENDLESS;
    struct iperf3_streams *streams = iperf3_begin(test, udp_prepare_socket, (void *)options, NULL)
                                         ? iperf3_streams_start(test, &plan)
                                         : NULL;
    if (!streams)
        return;
    nanos warm_at =
        test->parameters.omit_s ? streams->started_at + test->parameters.omit_s * SECOND : NEVER;
    while (iperf3_streams_turn(streams)) {
        if (clock_monotonic() >= warm_at) {
            mark_warm(streams);
            warm_at = NEVER;
        }
        if (iperf3_streams_idle_for(streams) > session->settings->silence)
            failure_set(&session->failure, CAUSE_SILENCE, "no data has moved for %.0f s",
                        nanos_to_seconds(session->settings->silence));
    }
    iperf3_streams_stop(streams);
    leave_out_warm_up(streams);
    if (!has_failed(&session->failure))
        iperf3_exchange_results(test, &streams->ours, &streams->theirs);
    iperf3_streams_free(streams);
}
