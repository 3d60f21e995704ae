#include "iperf3/tcp.h"

#include "net/clock.h"
#include "net/thread.h"
#include "probes/tcp/estimate/plateau.h"
#include "probes/tcp/transfer.h"
#include "session/dial.h"

#include <stdio.h>
#include <string.h>

enum { IPERF2_PORT = 5001, BLOCKS_A_SECOND = 200, LEAST_BLOCK_BYTES = 1024 };

/* Blocks that follow faster than this are as good as an even stream. */
#define BLOCK_TIME_S 0.01

bool tcp_iperf_validate(const struct tcp_options *options, const struct settings *settings,
                        struct failure *failure)
{
    if (options->iperf3 && options->iperf2)
        return failure_set(failure, CAUSE_USAGE, "give either --iperf3 or --iperf2, not both");
    if (options->iperf2 && (settings->reverse || settings->bidir))
        return failure_set(failure, CAUSE_USAGE,
                           "--iperf2 only sends; for the other direction use --iperf3 or sonded");
    if (options->iperf2 && tcp_affinity(options, false) >= 0)
        return failure_set(failure, CAUSE_USAGE,
                           "--iperf2 cannot choose the far end's processor; give --affinity N");
    return true;
}

static void sample(struct transfer *transfer)
{
    transfer_add_row(transfer, &transfer->out, transfer_sample(transfer, &transfer->out));
    transfer_add_row(transfer, &transfer->in, transfer_sample(transfer, &transfer->in));
}

/* Both directions stop together, so one that has settled keeps the other loaded. */
static bool is_complete(const struct transfer *transfer)
{
    const struct flow *out = &transfer->out.flow, *in = &transfer->in.flow;
    return !transfer->broken && (!out->bulk || flow_is_complete(out)) &&
           (!in->bulk || flow_is_complete(in));
}

static void finish_flows(struct transfer *transfer)
{
    struct way *ways[] = {&transfer->out, &transfer->in};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct way *way = ways[i];
        if (!way->flow.bulk)
            continue;
        transfer_add_row(transfer, way, flow_last_row(&way->flow));
        transfer_count(transfer, way);
        way->figures = flow_finish(&way->flow, has_failed(&transfer->session->failure));
    }
}

/* ---- iperf3 ---- */

/* A sender counts what has left, so that it never reports less than the peer received.
 * What waits behind a hole is only estimated, and is left out. */
static void count_way(const struct way *way, struct iperf3_results *results)
{
    const struct meter *meter = way->flow.meter;
    for (size_t i = 0; meter && i < meter->count; i++) {
        const struct tcp_tally *tally = &meter->streams[i].tally;
        uint64_t sent = meter->sends ? tally->latest.bytes_sent - tally->first.bytes_sent : 0;
        results->streams[way->first_link + i] = (struct iperf3_stream_result){
            .bytes = (int64_t)MAX(tally->in_order, sent),
            .retransmits = meter->sends ? (int64_t)tally->retransmits : -1,
            .seconds = nanos_to_seconds(meter_latest(meter)->time),
        };
    }
}

/* Up to the latest sample. */
static void count(const struct transfer *transfer, struct iperf3_results *results)
{
    results->count = transfer->links;
    results->sent_any = transfer->out.measured;
    count_way(&transfer->out, results);
    count_way(&transfer->in, results);
    if (transfer->out.flow.meter)
        snprintf(results->congestion, sizeof results->congestion, "%s",
                 transfer->out.flow.meter->congestion);
}

static double cpu_ratio(const struct transfer *transfer)
{
    return fmax(record_number(transfer->out.figures, METRIC_SENDER_CPU_RATIO), 0) +
           fmax(record_number(transfer->in.figures, METRIC_RECEIVER_CPU_RATIO), 0);
}

/* A server paces whole blocks, so a limited rate needs small ones to be even. */
static int64_t block_bytes(const struct tcp_options *options)
{
    if (options->length)
        return MIN(options->length, IPERF3_BLOCK_BYTES_MAX);
    double even = fmax(options->tuning.rate_bps / 8 / BLOCKS_A_SECOND, LEAST_BLOCK_BYTES);
    return options->tuning.rate_bps > 0 ? (int64_t)fmin(even, IPERF3_BLOCK_BYTES)
                                        : IPERF3_BLOCK_BYTES;
}

/* The warm-up is this end's own affair: the server only hears of a longer test. */
static struct iperf3_parameters parameters_for(const struct transfer *transfer)
{
    const struct tcp_options *options = transfer->options;
    nanos duration = options->bytes  ? 0
                     : options->time ? options->omit + options->time
                                     : options->patience;
    struct iperf3_parameters parameters =
        iperf3_parameters_from(transfer->session->settings, duration);
    parameters.bytes = options->bytes;
    parameters.streams = options->streams;
    parameters.length = block_bytes(options);
    parameters.window = options->tuning.window;
    parameters.mss = options->tuning.mss;
    parameters.no_delay = options->tuning.no_delay;
    parameters.rate_bps = options->tuning.rate_bps;
    parameters.server_cpu = tcp_affinity(options, false);
    if (transfer->in.measured && options->tuning.congestion)
        snprintf(parameters.congestion, sizeof parameters.congestion, "%s",
                 options->tuning.congestion);
    return parameters;
}

/* All that a sending server adds to what this end saw. It goes on with its default algorithm if it
 * lacks the one that was asked for. */
static void take_senders_results(struct transfer *transfer, const struct iperf3_results *theirs)
{
    json_t *figures = transfer->in.figures;
    if (!record_get(figures, METRIC_BYTES))
        return;
    int64_t total = 0;
    for (size_t i = 0; i < (size_t)transfer->options->streams; i++) {
        int64_t retransmits = theirs->streams[transfer->in.first_link + i].retransmits;
        total = total < 0 || retransmits < 0 ? -1 : total + retransmits;
        if (retransmits >= 0)
            record_set_count(json_array_get(record_get(figures, METRIC_STREAMS), i),
                             METRIC_RETRANSMITS, retransmits);
    }
    if (total >= 0)
        record_set_count(figures, METRIC_RETRANSMITS, total);
    const char *used = theirs->congestion[0] ? theirs->congestion : NULL;
    const char *wanted = transfer->options->tuning.congestion;
    record_set_text(figures, METRIC_CONGESTION, used);
    if (wanted && used && strcmp(wanted, used) != 0)
        failure_set(&transfer->session->failure, CAUSE_DECLINED,
                    "the iperf3 server on %s could not use the congestion control \"%s\", and sent "
                    "with %s",
                    transfer->session->peer_name, wanted, used);
}

/* Results are large, and a library thread's stack may not be. */
struct tallies {
    struct iperf3_results ours, theirs, warm_up;
};

static struct tallies *tallies_new(struct session *session)
{
    struct tallies *tallies = calloc(1, sizeof *tallies);
    if (!tallies)
        failure_set_errno(&session->failure, "cannot start the test");
    return tallies;
}

void tcp_measure_iperf3(struct session *session, const struct tcp_options *options, json_t *record)
{
    struct tcp_options agreed = *options;
    struct transfer transfer;
    struct tallies *tallies =
        transfer_init(&transfer, session, &agreed) ? tallies_new(session) : NULL;
    if (!tallies)
        return;
    struct iperf3_test test = {.session = session, .parameters = parameters_for(&transfer)};
    if (tcp_is_quick(options) && !options->patience)
        test.time_for_rtt = plateau_patience;
    bool has_begun = iperf3_begin(&test, transfer_tune_link, &transfer, record);
    if (test.time_for_rtt)
        agreed.patience = MIN(plateau_patience(session->rtt), test.parameters.time_s * SECOND);
    if (has_begun && transfer_start(&transfer, test.fds))
        while (!is_complete(&transfer) &&
               iperf3_wait(&test, NULL, 0, transfer_due(&transfer)) != WAKE_OVER)
            sample(&transfer);
    count(&transfer, &tallies->ours);
    finish_flows(&transfer);
    tallies->ours.cpu_ratio = cpu_ratio(&transfer);
    if (!has_failed(&session->failure) && iperf3_stop(&test)) {
        iperf3_close_streams(&test);
        if (iperf3_exchange_results(&test, &tallies->ours, &tallies->theirs))
            take_senders_results(&transfer, &tallies->theirs);
    }
    iperf3_end(&test);
    transfer_finish(&transfer, record);
    free(tallies);
}

static void sample_now(struct transfer *transfer)
{
    if (transfer->out.flow.bulk)
        json_decref(flow_advance(&transfer->out.flow));
    if (transfer->in.flow.bulk)
        json_decref(flow_advance(&transfer->in.flow));
}

static void leave_out(struct iperf3_results *results, const struct iperf3_results *warm_up)
{
    for (size_t i = 0; i < warm_up->count; i++) {
        results->streams[i].bytes -= warm_up->streams[i].bytes;
        results->streams[i].seconds -= warm_up->streams[i].seconds;
        results->streams[i].retransmits -= MAX(warm_up->streams[i].retransmits, 0);
    }
}

/* Nothing else shows that a client which has had its time, or its bytes, is still there. */
static void check_silence(struct transfer *transfer)
{
    struct session *session = transfer->session;
    const struct flow *out = &transfer->out.flow, *in = &transfer->in.flow;
    nanos quiet =
        MIN(out->bulk ? flow_stalled_for(out) : NEVER, in->bulk ? flow_stalled_for(in) : NEVER);
    if (quiet > session->settings->silence)
        failure_set(&session->failure, CAUSE_SILENCE, "no data has moved for %.0f s",
                    nanos_to_seconds(quiet));
}

static void follow_client(struct iperf3_test *test, struct transfer *transfer,
                          struct iperf3_results *warm_up)
{
    nanos warm_at =
        test->parameters.omit_s ? clock_monotonic() + test->parameters.omit_s * SECOND : NEVER;
    while (iperf3_wait(test, NULL, 0, MIN(transfer_due(transfer), warm_at)) != WAKE_OVER) {
        sample(transfer);
        check_silence(transfer);
        if (clock_monotonic() < warm_at)
            continue;
        sample_now(transfer);
        count(transfer, warm_up);
        warm_at = NEVER;
    }
    sample_now(transfer);
}

/* A stock client counts a block only when it has all of it, so at a low rate an even stream would
 * leave its last one, which may be its only one, uncounted. */
static int64_t burst_bytes(const struct iperf3_parameters *parameters)
{
    bool is_slow = 8 * (double)parameters->length > BLOCK_TIME_S * parameters->rate_bps;
    return is_slow && !parameters->paces_segments ? parameters->length : 0;
}

void tcp_serve_iperf3(struct iperf3_test *test, const void *values)
{
    struct session *session = test->session;
    struct tcp_options options = *(const struct tcp_options *)values;
    options.tuning.burst_bytes = burst_bytes(&test->parameters);
    struct transfer transfer;
    struct tallies *tallies =
        transfer_init(&transfer, session, &options) ? tallies_new(session) : NULL;
    if (!tallies)
        return;
    if (iperf3_begin(test, transfer_tune_link, &transfer, NULL) &&
        transfer_start(&transfer, test->fds))
        follow_client(test, &transfer, &tallies->warm_up);
    count(&transfer, &tallies->ours);
    leave_out(&tallies->ours, &tallies->warm_up);
    finish_flows(&transfer);
    tallies->ours.cpu_ratio = cpu_ratio(&transfer);
    if (!has_failed(&session->failure))
        iperf3_exchange_results(test, &tallies->ours, &tallies->theirs);
    transfer_finish(&transfer, NULL);
    free(tallies);
}

/* ---- iperf 2, which has no control connection ---- */

static bool open_iperf2_streams(struct transfer *transfer, int *fds, size_t *open, json_t *record)
{
    struct session *session = transfer->session;
    for (; *open < transfer->links; ++*open) {
        const struct dialing dialing = {SOCK_STREAM, transfer_tune_link, transfer, *open};
        int fd = *open == 0 ? session_dial_stream(session, IPERF2_PORT, &dialing, record)
                            : session_dial_again(session, &dialing);
        if (fd < 0)
            return false;
        fds[*open] = fd;
        /* The server reads its first word as flags, so random bytes could start any mode. */
        send(fd, &(uint32_t){0}, sizeof(uint32_t), MSG_NOSIGNAL);
    }
    session_take_tcp_rtt(session, fds[0], record);
    session_report_progress(session, "measuring %s", session->peer_name);
    return true;
}

void tcp_measure_iperf2(struct session *session, const struct tcp_options *options, json_t *record)
{
    struct transfer transfer;
    int fds[BULK_STREAMS_MAX] = {0};
    size_t open = 0;
    if (transfer_init(&transfer, session, options) &&
        open_iperf2_streams(&transfer, fds, &open, record) && transfer_start(&transfer, fds))
        while (!is_complete(&transfer) &&
               session_poll(session, NULL, 0, transfer_due(&transfer)) != WAKE_OVER)
            sample(&transfer);
    finish_flows(&transfer);
    while (open > 0) {
        /* With no backlog to discard, an orderly end spares the server's log a reset. */
        if (options->bytes && !has_failed(&session->failure))
            setsockopt(fds[open - 1], SOL_SOCKET, SO_LINGER, &(struct linger){0},
                       sizeof(struct linger));
        close_fd(&fds[--open]);
    }
    transfer_finish(&transfer, record);
}
