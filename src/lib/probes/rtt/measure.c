#include "probes/rtt/measure.h"

#include "net/clock.h"
#include "net/receive.h"
#include "net/thread.h"

#include <errno.h>
#include <stdlib.h>

#define PROGRESS_PERIOD SECOND
#define LISTENING_TURN (20 * MILLISECOND)

enum { SUSPECT_RUN = 3 };

/* How long after its request a reply is still expected. */
static nanos patience(const struct pinger *pinger, const struct rtt_options *options)
{
    if (options->wait)
        return options->wait;
    nanos rtt = MAX(pinger->trips.longest, pinger->session->rtt);
    if (rtt)
        return 2 * rtt + 100 * MILLISECOND;
    return pinger->obstacle.error ? SECOND : FIRST_REPLY_PATIENCE;
}

static bool await_replies(struct pinger *pinger, nanos deadline)
{
    size_t before = pinger->trips.received;
    enum wake wake = session_poll(pinger->session, pinger->fds, pinger->fd_count, deadline);
    pinger->method->collect(pinger);
    if (pinger->trips.received > before)
        session_note_progress(pinger->session);
    bool is_refused = pinger->obstacle.error == ECONNREFUSED && pinger->trips.received == 0;
    return wake != WAKE_OVER && !is_refused;
}

static void exchange(struct pinger *pinger, const struct rtt_options *options)
{
    struct round_trips *trips = &pinger->trips;
    size_t count = (size_t)options->packets;
    nanos last_sent = -NEVER;
    nanos reported = clock_monotonic();
    while (trips->received < count) {
        nanos due = last_sent + (trips->sent < count ? options->gap : patience(pinger, options));
        if (trips->sent < count && pinger->method->ready_at)
            due = MAX(due, pinger->method->ready_at(pinger));
        nanos now = clock_monotonic();
        if (now >= due && trips->sent == count)
            return;
        if (now >= due) {
            last_sent = now;
            pinger->requests[trips->sent] = (struct request_times){now, clock_wall(), 0};
            pinger->method->send(pinger, trips->sent++);
            due = now;
        }
        if (!await_replies(pinger, due))
            return;
        if (now >= reported + PROGRESS_PERIOD) {
            reported = now;
            session_report_progress(pinger->session, "%zu of %zu sent, %zu answered", trips->sent,
                                    count, trips->received);
        }
    }
}

/* A server that is held up or dead looks like a path that lost the last requests, so they count as
 * lost only once it has been heard from and has had time to answer them. */
static void await_stalled_server(struct pinger *pinger, const struct rtt_options *options)
{
    struct session *session = pinger->session;
    const struct round_trips *trips = &pinger->trips;
    if (trips->sent - trips->answered_below < MIN(SUSPECT_RUN, trips->sent) || trips->sent == 0)
        return;
    nanos answer_due = pinger->requests[trips->sent - 1].monotonic + session->rtt;
    while (session_last_heard(session) <= answer_due)
        if (session_poll(session, NULL, 0, clock_monotonic() + LISTENING_TURN) == WAKE_OVER)
            return;
    nanos deadline = options->wait ? 0 : session_last_heard(session) + patience(pinger, options);
    while (trips->answered_below < trips->sent && clock_monotonic() < deadline &&
           await_replies(pinger, deadline))
        continue;
}

/* When a run breaks off, requests that may still be under way are not losses; nor are those that
 * found the server gone. */
static void forget_unsettled(struct pinger *pinger, const struct rtt_options *options)
{
    struct round_trips *trips = &pinger->trips;
    enum cause cause = pinger->session->failure.cause;
    bool stopped_here = cause == CAUSE_CANCELLED || cause == CAUSE_TIMEOUT;
    nanos settled_before = stopped_here ? clock_monotonic() - patience(pinger, options) : -NEVER;
    while (trips->sent > trips->answered_below &&
           pinger->requests[trips->sent - 1].monotonic > settled_before)
        trips->sent--;
}

static void record_loss(json_t *object, size_t sent, size_t lost)
{
    record_set_count(object, METRIC_SENT, (int64_t)sent);
    record_set_count(object, METRIC_RECEIVED, (int64_t)(sent - lost));
    record_set_count(object, METRIC_LOST, (int64_t)lost);
    record_set(object, METRIC_LOSS_RATIO, (double)lost / (double)sent);
}

static void add_figures(struct pinger *pinger, json_t *record)
{
    struct round_trips *trips = &pinger->trips;
    struct round_trip_figures figures = round_trips_figures(trips, pinger->method == &ping_sonded);
    json_t *rtt = record_object(record, KEY_RTT);
    record_set(rtt, KEY_MIN_S, figures.min);
    record_set(rtt, KEY_MEDIAN_S, figures.median);
    record_set(rtt, KEY_MEAN_S, figures.mean);
    record_set(rtt, KEY_P95_S, figures.p95);
    record_set(rtt, KEY_MAX_S, figures.max);
    record_set(rtt, METRIC_JITTER_S, figures.jitter);
    record_loss(rtt, trips->sent, trips->sent - trips->received);
    record_set_count(rtt, METRIC_DUPLICATED, (int64_t)trips->duplicated);
    record_set_count(rtt, METRIC_REORDERED, (int64_t)trips->reordered);
    record_set_text(rtt, KEY_METHOD, pinger->method->name);
    record_set_text(
        rtt, METRIC_TIMESTAMPS,
        timestamp_source_name(pinger->user_timestamped ? TIMESTAMP_USER : TIMESTAMP_KERNEL));
    if (figures.has_split) {
        record_loss(record_object(record, KEY_FORWARD), trips->answered_below, figures.lost_out);
        record_loss(record_object(record, KEY_REVERSE), trips->answered_below - figures.lost_out,
                    figures.lost_back);
    }
    record_set(record, KEY_FORWARD_JITTER_S, figures.one_way_jitter[FORWARD]);
    record_set(record, KEY_REVERSE_JITTER_S, figures.one_way_jitter[REVERSE]);
    pinger->session->rtt = nanos_from_seconds(figures.min);
}

static void list_requests(const struct pinger *pinger, json_t *rtt)
{
    for (size_t i = 0; i < pinger->trips.sent; i++) {
        json_t *row = record_append(rtt, KEY_REQUESTS);
        nanos start = pinger->requests[i].monotonic - pinger->requests[0].monotonic;
        record_set(row, KEY_START_S, nanos_to_seconds(start));
        const struct round_trip *reply = &pinger->trips.replies[i];
        if (reply->rtt)
            record_set(row, KEY_RTT_S, nanos_to_seconds(reply->rtt));
        if (reply->length) {
            record_set_count(row, METRIC_LENGTH_BYTES, (int64_t)reply->length);
            record_set_count(row, KEY_TTL, reply->ttl);
        }
    }
}

bool rtt_measure(struct session *session, const struct rtt_options *options,
                 const struct ping_method *method, json_t *record, struct obstacle *obstacle)
{
    struct pinger pinger = {.session = session, .method = method};
    for (size_t i = 0; i < PINGER_FDS; i++)
        pinger.fds[i].fd = -1;
    pinger.requests = calloc((size_t)options->packets, sizeof *pinger.requests);
    if (!pinger.requests || !round_trips_init(&pinger.trips, (size_t)options->packets))
        failure_set_errno(&session->failure, "cannot start the test");
    else if (!method->open || method->open(&pinger))
        exchange(&pinger, options);
    if (method == &ping_sonded && !has_failed(&session->failure))
        await_stalled_server(&pinger, options);

    bool answered = pinger.trips.received > 0;
    if (answered && has_failed(&session->failure))
        forget_unsettled(&pinger, options);
    if (answered)
        add_figures(&pinger, record);
    if (answered && options->per_packet)
        list_requests(&pinger, record_object(record, KEY_RTT));
    *obstacle = pinger.obstacle;
    for (size_t i = 0; i < pinger.fd_count; i++)
        close_fd(&pinger.fds[i].fd);
    round_trips_free(&pinger.trips);
    free(pinger.requests);
    return answered;
}
