#include "probes/tcp/transfer.h"

#include "base/units.h"
#include "net/clock.h"
#include "probes/tcp/rules/rules.h"

#include <errno.h>

bool transfer_init(struct transfer *transfer, struct session *session,
                   const struct tcp_options *options)
{
    *transfer = (struct transfer){.session = session, .options = options};
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        struct way *way = session_sends(session, direction) ? &transfer->out : &transfer->in;
        way->direction = direction;
        way->measured = settings_measure(session->settings, direction);
        way->first_link = transfer->links;
        transfer->ways += way->measured;
        transfer->links = transfer->ways * (size_t)options->streams;
    }
    int cpu = tcp_affinity(options, session->is_client);
    return cpu < 0 || cpu_is_available(cpu) ||
           failure_set(&session->failure, CAUSE_UNSUPPORTED,
                       "--affinity: %s has no processor %d to give", session->local_name, cpu);
}

bool transfer_tune_link(struct session *session, int fd, size_t index, void *context)
{
    const struct transfer *transfer = context;
    const struct tcp_options *options = transfer->options;
    bool sends =
        transfer->out.measured && index - transfer->out.first_link < (size_t)options->streams;
    return tcp_tune(fd, &options->tuning, sends, session->local_name, &session->failure);
}

static bool start_way(struct transfer *transfer, struct way *way, const int *fds)
{
    struct session *session = transfer->session;
    const struct flow_setup setup = {
        .options = transfer->options,
        .fds = fds + way->first_link,
        .peer = &session->peer,
        .origin = &session->origin,
        .idle_rtt = session->rtt,
        .disk = transfer->disk,
        .cpu = tcp_affinity(transfer->options, session->is_client),
        .sends = way == &transfer->out,
        .accepted = !session->is_client,
    };
    return !way->measured || flow_start(&way->flow, &setup, &session->failure);
}

bool transfer_start(struct transfer *transfer, const int *fds)
{
    return start_way(transfer, &transfer->in, fds) && start_way(transfer, &transfer->out, fds);
}

static nanos due(const struct way *way)
{
    return way->flow.bulk ? flow_due(&way->flow) : NEVER;
}

nanos transfer_due(const struct transfer *transfer)
{
    return MIN(due(&transfer->out), due(&transfer->in));
}

/* A stream breaks when the peer gives up, and the control connection then brings the reason, so
 * that gets a moment to arrive. A dead path is likewise left for the session to name, if it has
 * heartbeats to go by. */
static void check_health(struct transfer *transfer, const struct way *way, nanos now)
{
    struct session *session = transfer->session;
    const nanos grace = SECOND + 2 * session->rtt;
    if (!transfer->broken && (transfer->broken = bulk_error(way->flow.bulk)))
        transfer->broken_at = now;
    nanos stalled = flow_stalled_for(&way->flow);
    errno = transfer->broken;
    if (transfer->broken && now - transfer->broken_at > grace)
        failure_set(&session->failure, CAUSE_CLOSED, "a data connection with %s broke: %m",
                    session->peer_name);
    if (stalled <= session->settings->silence + grace || flow_is_complete(&way->flow))
        return;
    if (session->control)
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "no data got through for %.0f s, though %s still answers",
                    nanos_to_seconds(stalled), session->peer_name);
    else
        failure_set(&session->failure, CAUSE_SILENCE,
                    "no data got through to or from %s for %.0f s", session->peer_name,
                    nanos_to_seconds(stalled));
}

void transfer_count(struct transfer *transfer, struct way *way)
{
    uint64_t delivered = MAX(meter_latest(way->flow.meter)->delivered, way->counted);
    session_count(transfer->session, TRAFFIC_OTHER, delivered - way->counted);
    way->counted = delivered;
}

json_t *transfer_sample(struct transfer *transfer, struct way *way)
{
    nanos now = clock_monotonic();
    if (now < due(way))
        return NULL;
    json_t *row = flow_advance(&way->flow);
    if (!flow_stalled_for(&way->flow))
        session_note_progress(transfer->session);
    transfer_count(transfer, way);
    check_health(transfer, way, now);
    loaded_latency_collect(transfer->latency);
    loaded_latency_send(transfer->latency, meter_latest(way->flow.meter)->delivered);
    return row;
}

void transfer_add_row(struct transfer *transfer, struct way *way, json_t *row)
{
    if (!row)
        return;
    session_report_interval(transfer->session, way->direction, row);
    way->rows = way->rows ? way->rows : json_object();
    intervals_add(&way->intervals, way->rows, row);
}

static void record_way(struct transfer *transfer, const struct way *way, json_t *record)
{
    struct session *session = transfer->session;
    if (!way->figures)
        return;
    if (!(record_number(way->figures, METRIC_BYTES) > 0)) {
        const struct tcp_options *options = transfer->options;
        if (options->time && options->omit + options->time < 2 * session->rtt)
            failure_set(&session->failure, CAUSE_NO_DATA,
                        "--time ended before any data was acknowledged; the round trip is %s, so "
                        "give many times that",
                        time_phrase(nanos_to_seconds(session->rtt)).text);
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "the connection with %s opened, but no data got through; the path may drop "
                    "full-sized packets, so try a smaller --mss",
                    session->peer_name);
        return;
    }
    json_t *figures = record_make_figures(record, way->direction);
    json_object_update(figures, way->figures);
    double warm_s =
        record_number(figures, METRIC_DURATION_S) - record_number(figures, METRIC_MEASURED_S);
    loaded_latency_report(transfer->latency, nanos_from_seconds(fmin(fmax(warm_s, 0), 1e9)),
                          figures);
    if (!record_get(figures, METRIC_LOADED_RTT_S))
        record_set(figures, METRIC_LOADED_RTT_S, record_number(figures, METRIC_RTT_MEAN_S));
    json_object_update(figures, way->rows);

    const bool sends = way == &transfer->out;
    const struct tcp_context context = {
        .sender = sends ? session->local_name : session->peer_name,
        .receiver = sends ? session->peer_name : session->local_name,
        .streams = (size_t)transfer->options->streams,
        .offered_bps = transfer->options->tuning.rate_bps,
        .small_writes = tcp_has_small_writes(transfer->options),
        .broke_off = has_failed(&session->failure),
    };
    diagnose_tcp(record, way->direction, &context);
}

void transfer_finish(struct transfer *transfer, json_t *record)
{
    loaded_latency_collect(transfer->latency);
    struct way *ways[] = {&transfer->out, &transfer->in};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (record)
            record_way(transfer, ways[i], record);
        json_decref(ways[i]->figures);
        json_decref(ways[i]->rows);
    }
    loaded_latency_free(transfer->latency);
}
