#include "probes/tcp/tcp.h"

#include "iperf3/tcp.h"
#include "probes/tcp/black_hole.h"
#include "probes/tcp/exchange.h"
#include "probes/tcp/rules/path.h"
#include "probes/tcp/storage.h"
#include "session/lifecycle.h"

#define LEAST_INTERVAL (10 * MILLISECOND)
#define LEAST_RATE_BPS 8e3 /* below it, segments come so seldom that the stream seems dead */

static bool validate(const void *values, const struct settings *settings, struct failure *failure)
{
    const struct tcp_options *options = values;
    if (options->time && options->bytes)
        return failure_set(failure, CAUSE_USAGE, "give either --time or --bytes, not both");
    if (options->omit && tcp_is_quick(options))
        return failure_set(failure, CAUSE_USAGE,
                           "--omit needs --time or --bytes; without them slow start is left out "
                           "already");
    if (options->interval && options->interval < LEAST_INTERVAL)
        return failure_set(failure, CAUSE_USAGE, "--interval is 0 or at least 10ms, such as 0.5");
    if (options->tuning.rate_bps > 0 && options->tuning.rate_bps < LEAST_RATE_BPS)
        return failure_set(failure, CAUSE_USAGE, "--rate is 0 or at least 8k, such as 100M");
    if (options->copy && options->zerocopy)
        return failure_set(failure, CAUSE_USAGE, "give either --copy or --zerocopy, not both");
    return storage_validate(options, settings, failure) &&
           tcp_iperf_validate(options, settings, failure);
}

static struct demand demand(const void *values, const struct settings *settings)
{
    const struct tcp_options *options = values;
    return (struct demand){
        .duration = options->time ? options->omit + options->time : 0,
        .streams = options->streams,
        .bytes = (double)options->bytes * (settings->bidir ? DIRECTIONS : 1),
        .queues = true,
        .loads = true,
    };
}

static void serve(struct session *session, const void *options)
{
    tcp_exchange(session, options, NULL);
}

static void measure_with_sonded(const struct job *job, struct session *session, json_t *record)
{
    if (session_connect(session, &job->keys, record)) {
        job_run_test(job, session, record);
        tcp_explain_stall(job, session, record);
    }
    session_disconnect(session);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    const struct tcp_options *options = job_options(job);
    if (!options->iperf3 && !options->iperf2)
        measure_with_sonded(job, session, record);
    else if (job_has_no_key(job, session, options->iperf3 ? "--iperf3" : "--iperf2"))
        (options->iperf3 ? tcp_measure_iperf3 : tcp_measure_iperf2)(session, options, record);
    /* With both directions loaded, a round trip does not show whose queue it waited in. */
    if (!has_failed(&session->failure) && !session->settings->bidir)
        diagnose_tcp_path(record, session->settings->reverse ? REVERSE : FORWARD,
                          (size_t)options->streams);
}

const struct engine engine_tcp = {
    .name = "tcp",
    .summary = "achievable TCP throughput, with latency under load",
    .options = OPTION_TABLE(tcp_option_rows, struct tcp_options),
    .validate = validate,
    .demand = demand,
    .run = tcp_exchange,
    .serve = serve,
    .serve_iperf3 = tcp_serve_iperf3,
    .conduct = conduct,
};
