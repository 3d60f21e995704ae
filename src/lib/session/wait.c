/* The one place where a session blocks. */
#include "session/internal.h"

#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"

enum { CANCEL, CONTROL, OWN_FDS };

bool session_is_over(const struct session *session)
{
    bool client_finished =
        !session->is_client && session->control && session->control->test.peer_ended;
    return has_failed(&session->failure) || client_finished;
}

static void stop_for_cancel(struct session *session)
{
    failure_set(&session->failure, CAUSE_CANCELLED,
                session->is_client ? "interrupted" : "the server is shutting down");
}

static void stop_for_deadline(struct session *session)
{
    if (session->is_client)
        failure_set(&session->failure, CAUSE_TIMEOUT, "stopped by --timeout after %s",
                    time_phrase(nanos_to_seconds(session->settings->timeout)).text);
    else
        failure_set(&session->failure, CAUSE_LIMIT,
                    "the test ran past the server's --max-time of %s; ask for less",
                    time_phrase(nanos_to_seconds(session->limits.time)).text);
}

/* Returns when the connection next needs attention. */
static nanos watch_control(struct session *session, struct pollfd *fd)
{
    struct control *control = session->control;
    *fd = (struct pollfd){.fd = -1};
    if (!control)
        return NEVER;
    nanos silence = session->settings->silence;
    nanos beat = control->test.requested ? control_keep_alive(control, silence) : NEVER;
    *fd = (struct pollfd){control->fd, control->framing.out.length ? POLLIN | POLLOUT : POLLIN, 0};
    return MIN(beat, control->last_heard + silence);
}

static void serve_control(struct session *session, short events)
{
    struct control *control = session->control;
    if (events & POLLOUT)
        control_flush(control);
    size_t before = control->framing.in.length;
    bool is_open = !(events & ~POLLOUT) || control_receive(control);
    session_count(session, TRAFFIC_OTHER, control->framing.in.length - before);
    session_absorb(session);
    if (session_is_over(session))
        return;
    if (!is_open)
        session_lose_connection(session);
    else if (clock_monotonic() >= control->last_heard + session->settings->silence)
        session_lose_patience(session);
}

int session_turn(struct session *session, struct pollfd *fds, size_t count, nanos deadline)
{
    if (count > SESSION_WAIT_FDS)
        return failure_set(&session->failure, CAUSE_LOCAL, "too many descriptors to wait for");
    struct pollfd all[OWN_FDS + SESSION_WAIT_FDS + LINKS_WATCHED];
    all[CANCEL] = (struct pollfd){.fd = session->cancel_fd, .events = POLLIN};
    nanos control_due = watch_control(session, &all[CONTROL]);
    deadline = MIN(deadline, MIN(control_due, session->deadline));
    for (size_t i = 0; i < count; i++)
        all[OWN_FDS + i] = fds[i];
    struct pollfd *links = all + OWN_FDS + count;
    size_t link_count = session->links ? links_watch(session, links, &deadline) : 0;

    if (poll_until(all, OWN_FDS + count + link_count, deadline) < 0)
        return failure_set_errno(&session->failure, "cannot wait for the network");

    if (all[CANCEL].revents)
        stop_for_cancel(session);
    if (clock_monotonic() >= session->deadline)
        stop_for_deadline(session);
    if (session->links)
        links_advance(session, links, link_count);
    if (session->control)
        serve_control(session, all[CONTROL].revents);
    int ready = 0;
    for (size_t i = 0; i < count; i++) {
        fds[i].revents = all[OWN_FDS + i].revents;
        ready += fds[i].revents != 0;
    }
    return ready;
}

static bool take_message(struct control *control)
{
    if (!control || json_array_size(control->backlog) == 0)
        return false;
    json_decref(control->message);
    control->message = json_incref(json_array_get(control->backlog, 0));
    json_array_remove(control->backlog, 0);
    if (json_array_size(control->backlog) == 0)
        control->backlog_bytes = 0;
    return true;
}

static enum wake wait_for(struct session *session, struct pollfd *fds, size_t count, nanos deadline,
                          bool wants_messages)
{
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    int ready = 0;
    for (bool polled = false;; polled = true) {
        if (wants_messages && take_message(session->control))
            return WAKE_MESSAGE;
        if (session_is_over(session))
            return WAKE_OVER;
        if (ready > 0)
            return WAKE_READY;
        if (polled && clock_monotonic() >= deadline)
            return WAKE_DEADLINE;
        ready = session_turn(session, fds, count, deadline);
    }
}

enum wake session_wait(struct session *session, struct pollfd *fds, size_t count, nanos deadline)
{
    return wait_for(session, fds, count, deadline, true);
}

enum wake session_poll(struct session *session, struct pollfd *fds, size_t count, nanos deadline)
{
    return wait_for(session, fds, count, deadline, false);
}

const json_t *session_expect(struct session *session, const char *type, nanos deadline)
{
    for (bool late = false;; late = clock_monotonic() >= deadline) {
        while (take_message(session->control))
            if (session_message_is(session, type))
                return session_message(session);
        if (session_is_over(session))
            return NULL;
        if (late || session->control->test.peer_ended) {
            failure_set(&session->failure, CAUSE_PROTOCOL, "%s did not send its \"%s\" message",
                        session->peer_name, type);
            return NULL;
        }
        session_turn(session, NULL, 0, deadline);
    }
}
