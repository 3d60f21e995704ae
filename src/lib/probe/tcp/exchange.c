#include "probe/tcp/exchange.h"

#include "diagnose/tcp.h"
#include "net/clock.h"
#include "probe/intervals.h"
#include "probe/tcp/bystander.h"
#include "probe/tcp/flow.h"
#include "probe/tcp/peer_figures.h"
#include "session/links.h"

#include <errno.h>

/* One direction of the test. */
struct way {
    enum direction direction;
    bool measured;
    size_t first_link;
    struct flow flow;
    json_t *figures; /* this end's, then the sender's over the receiver's */
    json_t *rows;    /* holds "intervals" */
    struct intervals intervals;
};

struct exchange {
    struct session *session;
    const struct tcp_options *options;
    struct way out, in; /* this end sends, and receives */
    struct bystander *bystander;
    bool complete;      /* `out` has run its course */
    bool peer_complete; /* `in` has */
    size_t results_due; /* from the server */
    int broken;         /* the errno of a stream */
    nanos broken_at;
};

static bool tune_link(struct session *session, int fd, size_t index, void *context)
{
    const struct exchange *test = context;
    bool sends =
        test->out.measured && index - test->out.first_link < (size_t)test->options->streams;
    return tcp_tune(fd, &test->options->tuning, sends, session->local_name, &session->failure);
}

static bool start_way(struct exchange *test, struct way *way)
{
    struct session *session = test->session;
    int fds[BULK_STREAMS_MAX];
    if (!way->measured)
        return true;
    for (size_t i = 0; i < (size_t)test->options->streams; i++)
        fds[i] = links_fd(session, LINK_TCP, way->first_link + i);
    const struct flow_setup setup = {
        .options = test->options,
        .fds = fds,
        .idle_rtt = session->rtt,
        .cpu = tcp_affinity(test->options, session->is_client),
        .sends = way == &test->out,
    };
    return flow_start(&way->flow, &setup, &session->failure);
}

static bool start(struct exchange *test, json_t *record)
{
    struct session *session = test->session;
    size_t streams = (size_t)test->options->streams, ways = 0;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        struct way *way = session_sends(session, direction) ? &test->out : &test->in;
        way->direction = direction;
        way->measured = settings_measure(session->settings, direction);
        way->first_link = ways * streams;
        ways += way->measured;
    }
    test->results_due = record ? ways : 0;
    test->peer_complete = !test->in.measured;

    int cpu = tcp_affinity(test->options, session->is_client);
    if (cpu >= 0 && !cpu_is_available(cpu))
        return failure_set(&session->failure, CAUSE_UNSUPPORTED,
                           "--affinity: %s has no processor %d to give", session->local_name, cpu);
    if (!links_open(session, LINK_TCP, ways * streams, tune_link, test))
        return false;
    if (record && session_measure_idle_rtt(session, UDP_OPTIONAL, record))
        test->bystander = bystander_new(session);
    return !has_failed(&session->failure) && links_await(session, LINK_TCP) &&
           start_way(test, &test->in) && start_way(test, &test->out);
}

/* Takes over `row`, which may be NULL. */
static void publish_row(struct exchange *test, struct way *way, json_t *row)
{
    if (!row)
        return;
    if (!test->session->is_client) {
        session_send(test->session, "tcp-interval", row);
        return;
    }
    session_report_interval(test->session, way->direction, row);
    way->rows = way->rows ? way->rows : json_object();
    intervals_add(&way->intervals, way->rows, row);
}

static void finish_way(struct exchange *test, struct way *way, bool broke_off)
{
    struct session *session = test->session;
    if (!way->flow.bulk)
        return;
    if (way == &test->out)
        publish_row(test, way, flow_last_row(&way->flow));
    way->figures = flow_finish(&way->flow, broke_off);
    for (size_t i = 0; i < (size_t)test->options->streams; i++)
        links_close(session, LINK_TCP, way->first_link + i);
    if (broke_off)
        return;
    if (!session->is_client)
        session_send(session, way == &test->out ? "tcp-sent" : "tcp-received",
                     json_copy(way->figures));
    else if (way == &test->out)
        session_send(session, "tcp-sent", json_object());
}

/* Takes a last look, so that the receiver's count has all that came before the sender's word. */
static void finish_receiving(struct exchange *test)
{
    if (test->in.flow.bulk)
        json_decref(flow_advance(&test->in.flow));
    finish_way(test, &test->in, false);
    test->peer_complete = true;
}

/* The sender's figures stand; the receiver adds those of its host. */
static void take_result(struct exchange *test, struct way *way)
{
    struct fields fields = {.object = session_message(test->session)};
    json_t *theirs = peer_figures(&fields, (size_t)test->options->streams);
    if (session_check(test->session, &fields)) {
        json_t *sender = way == &test->in ? theirs : way->figures;
        json_t *receiver = way == &test->in ? way->figures : theirs;
        json_t *host = record_get(receiver, "receiver");
        if (host && record_get(sender, "bytes"))
            record_set_json(sender, "receiver", json_incref(host));
        way->figures = sender;
        theirs = receiver;
    }
    json_decref(theirs);
    way->measured = false;
    test->results_due--;
}

static void take_row(struct exchange *test)
{
    struct fields fields = {.object = session_message(test->session)};
    json_t *row = peer_row(&fields);
    if (session_check(test->session, &fields))
        publish_row(test, &test->in, row);
    else
        json_decref(row);
}

static void take_message(struct exchange *test)
{
    const struct session *session = test->session;
    if (session_message_is(session, "tcp-complete")) {
        test->peer_complete = true;
    } else if (session_message_is(session, "tcp-sent") && test->in.flow.bulk) {
        finish_receiving(test);
        if (session->is_client)
            take_result(test, &test->in);
    } else if (!session->is_client) {
        return;
    } else if (session_message_is(session, "tcp-interval") && test->in.flow.bulk) {
        take_row(test);
    } else if (session_message_is(session, "tcp-received") && test->out.measured &&
               !test->out.flow.bulk) {
        take_result(test, &test->out);
    }
}

/* A stream breaks when the peer gives up, and the control connection then brings the reason, so
 * that gets a moment to arrive. A dead path is likewise left for the session to name. */
static void check_health(struct exchange *test, const struct way *way, nanos now)
{
    struct session *session = test->session;
    const nanos grace = SECOND + 2 * session->rtt;
    if (!test->broken && (test->broken = bulk_error(way->flow.bulk)))
        test->broken_at = now;
    nanos stalled = flow_stalled_for(&way->flow);
    errno = test->broken;
    if (test->broken && now - test->broken_at > grace)
        failure_set(&session->failure, CAUSE_CLOSED, "a data connection with %s broke: %m",
                    session->peer_name);
    else if (stalled > session->settings->silence + grace && !flow_is_complete(&way->flow))
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "no data got through for %.0f s, though %s still answers",
                    nanos_to_seconds(stalled), session->peer_name);
}

static void sample(struct exchange *test, struct way *way)
{
    nanos now = clock_monotonic();
    if (!way->flow.bulk || now < flow_due(&way->flow))
        return;
    json_t *row = flow_advance(&way->flow);
    if (way == &test->out)
        publish_row(test, way, row);
    else
        json_decref(row);
    if (!flow_stalled_for(&way->flow))
        session_note_progress(test->session);
    check_health(test, way, now);
    bystander_collect(test->bystander);
    bystander_send(test->bystander, meter_latest(way->flow.meter)->delivered);
}

/* With both directions, a quick test keeps each loaded until the other has settled too. */
static void stop_if_complete(struct exchange *test)
{
    if (!test->out.flow.bulk || test->broken || !flow_is_complete(&test->out.flow))
        return;
    bool waits = tcp_is_quick(test->options) && !test->peer_complete &&
                 meter_latest(test->out.flow.meter)->time < test->out.flow.patience;
    if (!waits)
        finish_way(test, &test->out, false);
    else if (!test->complete)
        session_send(test->session, "tcp-complete", json_object());
    test->complete = true;
}

static nanos due(const struct way *way)
{
    return way->flow.bulk ? flow_due(&way->flow) : NEVER;
}

static void transfer(struct exchange *test)
{
    struct session *session = test->session;
    while (test->out.flow.bulk || test->in.flow.bulk || test->results_due) {
        nanos deadline = MIN(due(&test->out), due(&test->in));
        enum wake wake = session_wait(session, NULL, 0, deadline);
        if (wake == WAKE_OVER)
            return;
        if (wake == WAKE_MESSAGE)
            take_message(test);
        sample(test, &test->out);
        sample(test, &test->in);
        stop_if_complete(test);
        if (has_failed(&session->failure))
            return;
    }
}

static void record_way(struct exchange *test, const struct way *way, json_t *record)
{
    struct session *session = test->session;
    if (!way->figures)
        return;
    if (!(record_number(way->figures, "bytes") > 0)) {
        failure_set(&session->failure, CAUSE_NO_DATA,
                    "the connection with %s opened, but no data got through; the path may drop "
                    "full-sized packets, so try a smaller --mss",
                    session->peer_name);
        return;
    }
    json_t *figures = record_object(record, direction_name(way->direction));
    json_object_update(figures, way->figures);
    double warm_s = record_number(figures, "duration_s") - record_number(figures, "measured_s");
    bystander_report(test->bystander, nanos_from_seconds(fmin(fmax(warm_s, 0), 1e9)), figures);
    if (!record_get(figures, "loaded_rtt_s"))
        record_set(figures, "loaded_rtt_s", record_number(figures, "rtt_mean_s"));
    json_object_update(figures, way->rows);

    const bool sends = way == &test->out;
    const struct tcp_context context = {
        .sender = sends ? session->local_name : session->peer_name,
        .receiver = sends ? session->peer_name : session->local_name,
        .streams = (size_t)test->options->streams,
        .offered_bps = test->options->tuning.rate_bps,
        .broke_off = has_failed(&session->failure),
    };
    diagnose_tcp(record, way->direction, &context);
}

void tcp_exchange(struct session *session, const struct tcp_options *options, json_t *record)
{
    struct exchange test = {.session = session, .options = options};
    if (start(&test, record))
        transfer(&test);
    bystander_collect(test.bystander);
    struct way *ways[] = {&test.out, &test.in};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        finish_way(&test, ways[i], true);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (record)
            record_way(&test, ways[i], record);
        json_decref(ways[i]->figures);
        json_decref(ways[i]->rows);
    }
    bystander_free(test.bystander);
}
