/* From a name to a running test on an iperf3 server. */
#include "iperf3/internal.h"

#include "base/debug.h"
#include "base/units.h"
#include "net/clock.h"
#include "net/transmit.h"
#include "session/dial.h"

#include <sodium.h>

/* A stock server closes its port for a moment after each test. */
#define REOPENING_PAUSE (100 * MILLISECOND)
enum { REOPENING_TRIES = 4, HELLO_TRIES = 3, BUSY_PAUSE_MS = 500 };

enum outcome {
    STARTED,
    FAILED,
    BUSY,
    TOO_LONG,  /* for the server, and the time has been cut */
    ABSENT,    /* refused, or closed without a word; the failure is set */
    HELLO_LOST /* a second hello would corrupt a stock server's count, so the test starts anew */
};

struct iperf3_parameters iperf3_parameters_from(const struct settings *settings, nanos duration)
{
    int64_t seconds = (duration + SECOND - 1) / SECOND;
    return (struct iperf3_parameters){.time_s = seconds <= IPERF3_TIME_MAX_S ? seconds : 0,
                                      .tos = settings_tos(settings),
                                      .server_cpu = -1,
                                      .reverse = settings->reverse,
                                      .bidirectional = settings->bidir};
}

static void fail_not_iperf3(struct session *session, const char *what)
{
    failure_set(&session->failure, CAUSE_NOT_SONDED,
                "port %d on %s is open, but is not a working iperf3 server: it %s",
                address_port(&session->peer), session->peer_name, what);
}

static enum outcome greet(struct iperf3_test *test, json_t *record)
{
    struct session *session = test->session;
    test->control = session_dial(session, IPERF3_PORT, record);
    if (!test->control)
        return session->failure.cause == CAUSE_CONNECTION_REFUSED ? ABSENT : FAILED;
    randombytes_buf(test->cookie, sizeof test->cookie);
    iperf3_cookie_make(test->cookie);
    send(test->control->fd, test->cookie, sizeof test->cookie, MSG_NOSIGNAL);

    int state = iperf3_next_state(test, clock_monotonic() + session->settings->silence);
    if (state == IPERF3_SEND_PARAMETERS || state == IPERF3_BUSY)
        return state == IPERF3_BUSY ? BUSY : STARTED;
    if (state == IPERF3_SERVER_ERROR)
        iperf3_fail_state(test, state);
    fail_not_iperf3(session, state == IPERF3_HUNG_UP   ? "closed the connection without a reply"
                             : state == IPERF3_NO_WORD ? "does not answer"
                                                       : "speaks another protocol");
    return state == IPERF3_HUNG_UP ? ABSENT : FAILED;
}

/* A server does not say what its limit is. */
static bool cut_time(struct iperf3_test *test)
{
    uint64_t error = iperf3_peek_error(test);
    int64_t *time_s = &test->parameters.time_s;
    if (!test->time_for_rtt || *time_s <= 1 ||
        (error != IPERF3_TOO_LONG && error != IPERF3_PAST_TIME_LIMIT))
        return false;
    *time_s = *time_s * 5 / 6;
    DEBUG_DECISION("iperf3: too long for the server; asking for %d s", (int)*time_s);
    return true;
}

/* A stock server answers at once; sonded does when the test's turn has come. */
static enum outcome ask(struct iperf3_test *test, nanos give_up, nanos *queued_until)
{
    struct session *session = test->session;
    if (!test->parameters.length) {
        size_t packet = MIN(MAX(transmit_path_mtu(test->control->fd), SAFE_MTU), ETHERNET_MTU);
        test->parameters.length = (int64_t)packet - address_udp_overhead(&session->peer);
    }
    if (test->time_for_rtt && !test->parameters.time_s)
        test->parameters.time_s = (test->time_for_rtt(session->rtt) + SECOND - 1) / SECOND;
    if (!iperf3_send_object(test, iperf3_parameters_encode(&test->parameters)))
        return FAILED;
    int state = iperf3_next_state(test, clock_monotonic() + SECOND + 4 * session->rtt);
    if (state == IPERF3_NO_WORD && !has_failed(&session->failure)) {
        session_report_progress(session, "waiting for %s", session->peer_name);
        state = iperf3_next_state(test, give_up);
        *queued_until = clock_monotonic();
    }
    if (state == IPERF3_OPEN_STREAMS)
        return STARTED;
    if (state == IPERF3_SERVER_ERROR && cut_time(test))
        return TOO_LONG;
    if (state != IPERF3_BUSY && state != IPERF3_NO_WORD)
        iperf3_fail_state(test, state);
    return has_failed(&session->failure) ? FAILED : BUSY;
}

/* Before 3.7 a server passes over the parameter, and starts once it has the forward streams. */
static enum outcome fail_one_way(struct session *session)
{
    failure_set(&session->failure, CAUSE_VERSION,
                "the iperf3 server on %s took only the forward streams; --bidir needs iperf3 3.7 "
                "or later, so measure the other direction with -R",
                session->peer_name);
    return FAILED;
}

/* Such a server tells the next connection that it is busy, and closes it; any other sends data. */
static bool is_turned_away(struct session *session, int fd)
{
    const nanos deadline = clock_monotonic() + SECOND + 4 * session->rtt;
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    uint8_t bytes[2];
    if (session_poll(session, &watched, 1, deadline) != WAKE_READY ||
        recv(fd, bytes, sizeof bytes, MSG_PEEK) != 1 || bytes[0] != IPERF3_BUSY)
        return false;
    watched.events = POLLRDHUP;
    return session_poll(session, &watched, 1, deadline) == WAKE_READY;
}

static enum outcome open_udp_stream(struct iperf3_test *test, int fd)
{
    struct session *session = test->session;
    send(fd, iperf3_hello, sizeof iperf3_hello, 0);
    const nanos deadline = clock_monotonic() + SECOND + 4 * session->rtt;
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    while (clock_monotonic() < deadline &&
           session_poll(session, &watched, 1, deadline) == WAKE_READY) {
        uint8_t bytes[IPERF3_HELLO_BYTES];
        ssize_t length = recv(fd, bytes, sizeof bytes, MSG_PEEK | MSG_TRUNC);
        /* The last stream's data can overtake the answer, or stand in for a lost one. */
        if (length == test->parameters.length)
            return STARTED;
        recv(fd, bytes, sizeof bytes, 0);
        if (length > 0 && iperf3_is_hello_answer(bytes, (size_t)length))
            return STARTED;
    }
    int state = iperf3_next_state(test, 0);
    if (state == IPERF3_TEST_START && test->parameters.bidirectional &&
        test->open == (size_t)test->parameters.streams + 1)
        return fail_one_way(session);
    if (state != IPERF3_NO_WORD && state != IPERF3_TEST_START)
        iperf3_fail_state(test, state);
    return has_failed(&session->failure) ? FAILED : HELLO_LOST;
}

/* One after another, because each end numbers them in the order that it sees. */
static enum outcome open_streams(struct iperf3_test *test, link_preparer *prepare, void *context)
{
    struct session *session = test->session;
    const bool udp = test->parameters.udp;
    enum outcome outcome = STARTED;
    while (outcome == STARTED && test->open < iperf3_stream_count(&test->parameters)) {
        const struct dialing dialing = {udp ? SOCK_DGRAM : SOCK_STREAM, prepare, context,
                                        test->open};
        int fd = session_dial_again(session, &dialing);
        if (fd < 0)
            return FAILED;
        test->fds[test->open++] = fd;
        if (udp)
            outcome = open_udp_stream(test, fd);
        else
            send(fd, test->cookie, sizeof test->cookie, MSG_NOSIGNAL);
    }
    if (outcome != STARTED)
        return outcome;
    if (!iperf3_expect_state(test, IPERF3_TEST_START) ||
        !iperf3_expect_state(test, IPERF3_TEST_RUNNING))
        return FAILED;
    bool is_one_way = !udp && test->parameters.bidirectional &&
                      is_turned_away(session, test->fds[test->parameters.streams]);
    return is_one_way ? fail_one_way(session) : STARTED;
}

struct retries {
    nanos give_up, queued_until;
    int absences, lost_hellos;
};

/* Whether to try again, after the pause that the outcome calls for. */
static bool retry(struct session *session, enum outcome outcome, struct retries *retries)
{
    nanos until = clock_monotonic() + REOPENING_PAUSE;
    if (outcome == ABSENT && ++retries->absences < REOPENING_TRIES)
        session->failure = (struct failure){0};
    if (outcome == TOO_LONG)
        retries->absences = 0;
    if (outcome == HELLO_LOST && ++retries->lost_hellos == HELLO_TRIES)
        session_fail_udp_blocked(session);
    if (outcome == BUSY && clock_monotonic() >= retries->give_up) {
        failure_set(&session->failure, CAUSE_BUSY,
                    "the iperf3 server on %s is still busy after %s (--max-wait)",
                    session->peer_name,
                    time_phrase(nanos_to_seconds(session->settings->max_wait)).text);
    } else if (outcome == BUSY) {
        session_report_progress(session, "waiting for %s: it is busy", session->peer_name);
        /* At random, so that two clients do not keep meeting. */
        until = MIN(until + randombytes_uniform(BUSY_PAUSE_MS) * MILLISECOND, retries->give_up);
        retries->queued_until = until;
        retries->absences = 0;
    }
    return session_poll(session, NULL, 0, until) != WAKE_OVER;
}

bool iperf3_begin_as_client(struct iperf3_test *test, link_preparer *prepare, void *context,
                            json_t *record)
{
    struct session *session = test->session;
    const nanos began = clock_monotonic();
    struct retries retries = {.give_up = began + session->settings->max_wait,
                              .queued_until = began};
    enum outcome outcome = FAILED;
    do {
        outcome = greet(test, record);
        if (outcome == STARTED)
            outcome = ask(test, retries.give_up, &retries.queued_until);
        if (outcome == STARTED)
            outcome = open_streams(test, prepare, context);
        if (outcome == STARTED || outcome == FAILED)
            break;
        control_free(&test->control);
        iperf3_close_streams(test);
    } while (retry(session, outcome, &retries));
    record_set(record, METRIC_QUEUED_S,
               nanos_to_seconds(MIN(retries.queued_until, clock_monotonic()) - began));
    if (outcome != STARTED)
        return false;
    session_take_tcp_rtt(session, test->control->fd, record);
    session->intervals_reported = 0;
    session_report_progress(session, "measuring %s", session->peer_name);
    return true;
}
