#include "iperf3/internal.h"

#include "base/bytes.h"
#include "base/text.h"
#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>

#define KEEPALIVE_GAP (50 * MILLISECOND)

static struct byte_queue *incoming(const struct iperf3_test *test)
{
    return &test->control->framing.in;
}

static bool flush(struct iperf3_test *test, bool is_queued)
{
    control_flush(test->control);
    return is_queued || failure_set_errno(&test->session->failure, "cannot write to %s",
                                          test->session->peer_name);
}

bool iperf3_send_state(struct iperf3_test *test, enum iperf3_state state)
{
    return flush(test, iperf3_put_state(&test->control->framing.out, state));
}

bool iperf3_send_object(struct iperf3_test *test, json_t *object)
{
    return flush(test, iperf3_put_object(&test->control->framing.out, object));
}

static struct pollfd watch_control(const struct iperf3_test *test)
{
    bool writes = test->control->framing.out.length > 0;
    return (struct pollfd){test->control->fd, writes ? POLLIN | POLLOUT : POLLIN, 0};
}

/* Returns 0 once `length` bytes are in, or else why not, as iperf3_next_state does. */
static int await_bytes(struct iperf3_test *test, size_t length, nanos deadline)
{
    while (incoming(test)->length < length) {
        struct pollfd fd = watch_control(test);
        if (session_poll(test->session, &fd, 1, deadline) != WAKE_READY)
            return IPERF3_NO_WORD;
        control_flush(test->control);
        errno = 0;
        if (!control_receive(test->control))
            return errno == 0 || errno == ECONNRESET ? IPERF3_HUNG_UP : IPERF3_TIMED_OUT;
    }
    return 0;
}

int iperf3_next_state(struct iperf3_test *test, nanos deadline)
{
    int problem = await_bytes(test, 1, deadline);
    if (problem)
        return problem;
    int state = incoming(test)->bytes[0];
    byte_queue_drop(incoming(test), 1);
    return state;
}

static nanos patience(const struct iperf3_test *test)
{
    return clock_monotonic() + test->session->settings->silence;
}

uint64_t iperf3_peek_error(struct iperf3_test *test)
{
    return await_bytes(test, 4, patience(test)) ? 0 : get_big_endian(incoming(test)->bytes, 4);
}

/* The errno that may follow is in the server's own numbering, and often stale. */
static bool fail_server_error(struct iperf3_test *test)
{
    struct session *session = test->session;
    uint64_t number = iperf3_peek_error(test);
    const char *text = iperf3_error_text(number);
    enum cause refusal = number == IPERF3_NOT_AUTHORIZED ? CAUSE_NOT_ALLOWED : CAUSE_DECLINED;
    enum cause other = test->running ? CAUSE_FAR_END : refusal;
    return failure_set(&session->failure, iperf3_error_is_limit(number) ? CAUSE_LIMIT : other,
                       "the iperf3 server on %s %s the test%s%s (its error %" PRIu64 ")",
                       session->peer_name, test->running ? "ended" : "refused", text ? ": " : "",
                       text ? text : "", number);
}

bool iperf3_fail_state(struct iperf3_test *test, int state)
{
    struct session *session = test->session;
    struct failure *failure = &session->failure;
    if (state == IPERF3_NO_WORD)
        return failure_set(failure, CAUSE_SILENCE, "%s has been silent for %s", session->peer_name,
                           time_phrase(nanos_to_seconds(session->settings->silence)).text);
    if (state == IPERF3_TIMED_OUT)
        return failure_set(failure, CAUSE_SILENCE,
                           "%s no longer answers; the path or that host is down",
                           session->peer_name);
    if (state == IPERF3_HUNG_UP)
        return failure_set(failure, CAUSE_CLOSED, "%s closed the connection %s the test",
                           session->peer_name, test->running ? "during" : "before");
    if (state == IPERF3_SERVER_ABORTS || state == IPERF3_CLIENT_ABORTS || state == IPERF3_DONE)
        return failure_set(failure, CAUSE_FAR_END, "%s ended the test early", session->peer_name);
    if (state == IPERF3_SERVER_ERROR && session->is_client)
        return fail_server_error(test);
    return failure_set(failure, CAUSE_PROTOCOL, "%s sent iperf3's state %d out of turn",
                       session->peer_name, state);
}

bool iperf3_expect_state(struct iperf3_test *test, enum iperf3_state wanted)
{
    int state = iperf3_next_state(test, patience(test));
    return state == (int)wanted || iperf3_fail_state(test, state);
}

/* An overloaded path loses most keepalives, and the kernel sends only one a second. Setting the
 * idle time again sends another at once, unless the last one has been answered. */
static void repeat_keepalive(struct iperf3_test *test)
{
    nanos now = clock_monotonic();
    if (!test->running || !test->parameters.udp || now < test->next_keepalive)
        return;
    test->next_keepalive = now + KEEPALIVE_GAP;
    socket_set(test->control->fd, IPPROTO_TCP, TCP_KEEPIDLE, 1);
}

enum wake iperf3_wait(struct iperf3_test *test, struct pollfd *fds, size_t count, nanos deadline)
{
    repeat_keepalive(test);
    struct pollfd all[1 + SESSION_WAIT_FDS] = {watch_control(test)};
    count = MIN(count, SESSION_WAIT_FDS);
    for (size_t i = 0; i < count; i++)
        all[1 + i] = fds[i];
    bool has_word = incoming(test)->length > 0;
    enum wake wake = session_poll(test->session, all, 1 + count, has_word ? 0 : deadline);
    for (size_t i = 0; i < count; i++)
        fds[i] = all[1 + i];
    int state = has_word || all[0].revents ? iperf3_next_state(test, 0) : IPERF3_NO_WORD;
    if (state == IPERF3_TEST_END && test->running && !test->session->is_client)
        test->ended = true;
    else if (state != IPERF3_NO_WORD)
        iperf3_fail_state(test, state);
    return test->ended || has_failed(&test->session->failure) ? WAKE_OVER : wake;
}

static bool await_mail(struct iperf3_test *test, nanos deadline)
{
    struct session *session = test->session;
    struct pollfd bell = {.fd = test->mailbox->bell, .events = POLLIN};
    if (iperf3_wait(test, &bell, 1, deadline) == WAKE_DEADLINE)
        failure_set(&session->failure, test->parameters.udp ? CAUSE_UDP_BLOCKED : CAUSE_NO_ANSWER,
                    "only %zu of %zu %s streams from %s arrived", test->open,
                    iperf3_stream_count(&test->parameters), test->parameters.udp ? "UDP" : "TCP",
                    session->peer_name);
    bell_clear(bell.fd);
    return !has_failed(&session->failure);
}

static bool begin_as_server(struct iperf3_test *test, link_preparer *prepare, void *context)
{
    struct session *session = test->session;
    while (atomic_load(&test->mailbox->held))
        if (!await_mail(test, NEVER))
            return false;
    bool is_well = iperf3_send_state(test, IPERF3_OPEN_STREAMS);
    while (is_well && test->open < iperf3_stream_count(&test->parameters)) {
        size_t index = test->open;
        int fd = mailbox_take(test->mailbox, test->parameters.udp ? LINK_UDP : LINK_TCP, index);
        if (fd < 0) {
            is_well = await_mail(test, patience(test));
            continue;
        }
        test->fds[test->open++] = fd;
        socket_set_tos(fd, session->origin.tos);
        is_well = prepare(session, fd, index, context);
    }
    return is_well && iperf3_send_state(test, IPERF3_TEST_START) &&
           iperf3_send_state(test, IPERF3_TEST_RUNNING);
}

/* Nothing else tells a UDP sender that its peer has gone. The first probe leaves after a second. */
static void keep_alive(const struct iperf3_test *test)
{
    const int fd = test->control->fd;
    nanos limit = MAX(test->session->settings->silence, 2 * (SECOND + test->session->rtt));
    socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, 1);
    socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)MIN(limit / MILLISECOND, INT_MAX));
    socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool iperf3_peer_is_silent(const struct iperf3_test *test, nanos patience)
{
    nanos answer_time = SECOND + 4 * KEEPALIVE_GAP + test->session->rtt;
    return socket_silent_for(test->control->fd) >= MAX(patience, answer_time);
}

bool iperf3_begin(struct iperf3_test *test, link_preparer *prepare, void *context, json_t *record)
{
    test->running = test->session->is_client
                        ? iperf3_begin_as_client(test, prepare, context, record)
                        : begin_as_server(test, prepare, context);
    if (test->running && test->parameters.udp)
        keep_alive(test);
    return test->running;
}

bool iperf3_stop(struct iperf3_test *test)
{
    test->ended = true;
    return iperf3_send_state(test, IPERF3_TEST_END) &&
           iperf3_expect_state(test, IPERF3_EXCHANGE_RESULTS);
}

static bool receive_results(struct iperf3_test *test, struct iperf3_results *results)
{
    struct session *session = test->session;
    const nanos deadline = patience(test);
    json_t *object = NULL;
    while (iperf3_take_object(incoming(test), IPERF3_RESULTS_BYTES, &object) ==
           FRAMING_INCOMPLETE) {
        int problem = await_bytes(test, incoming(test)->length + 1, deadline);
        if (problem)
            return iperf3_fail_state(test, problem);
    }
    if (!object)
        return failure_set(&session->failure, CAUSE_PROTOCOL, "%s sent unreadable results",
                           session->peer_name);
    const struct fields verdict = {
        .bad = iperf3_results_decode(object, iperf3_stream_count(&test->parameters), results)};
    json_decref(object);
    return session_check(session, &verdict);
}

void iperf3_close_streams(struct iperf3_test *test)
{
    while (test->open > 0)
        close_fd(&test->fds[--test->open]);
}

bool iperf3_exchange_results(struct iperf3_test *test, const struct iperf3_results *ours,
                             struct iperf3_results *theirs)
{
    if (test->session->is_client)
        return iperf3_send_object(test, iperf3_results_encode(ours)) &&
               receive_results(test, theirs) && iperf3_expect_state(test, IPERF3_SHOW_RESULTS) &&
               iperf3_send_state(test, IPERF3_DONE);
    /* A stock client can be blocked reading the rest of a block. */
    for (size_t i = 0; !test->parameters.udp && i < test->open; i++)
        shutdown(test->fds[i], SHUT_WR);
    bool is_done = iperf3_send_state(test, IPERF3_EXCHANGE_RESULTS) &&
                   receive_results(test, theirs) &&
                   iperf3_send_object(test, iperf3_results_encode(ours)) &&
                   iperf3_send_state(test, IPERF3_SHOW_RESULTS);
    /* Until its last word a stock client may use its streams, and takes a reset for an error. */
    if (is_done)
        iperf3_next_state(test, patience(test));
    return is_done;
}

enum iperf3_error iperf3_error_for(const struct failure *failure)
{
    if (failure->cause == CAUSE_NOT_ALLOWED)
        return IPERF3_NOT_AUTHORIZED;
    if (failure->cause == CAUSE_VERSION || failure->cause == CAUSE_UNSUPPORTED)
        return IPERF3_NOT_IMPLEMENTED;
    if (failure->cause != CAUSE_LIMIT || strstr(failure->message, "--max-handshake"))
        return IPERF3_BAD_PARAMETERS;
    if (strstr(failure->message, "--max-time"))
        return IPERF3_TOO_LONG;
    return strstr(failure->message, "--max-streams") ? IPERF3_TOO_MANY_STREAMS : IPERF3_TOO_FAST;
}

void iperf3_end(struct iperf3_test *test)
{
    const struct session *session = test->session;
    const enum cause cause = session->failure.cause;
    if (!session->is_client && (cause == CAUSE_LIMIT || cause == CAUSE_UNSUPPORTED))
        flush(test,
              iperf3_put_error(&test->control->framing.out, iperf3_error_for(&session->failure)));
    else if (cause != CAUSE_NONE && test->control)
        iperf3_send_state(test, session->is_client ? IPERF3_CLIENT_ABORTS : IPERF3_SERVER_ABORTS);
    iperf3_close_streams(test);
    if (session->is_client)
        control_free(&test->control);
}
