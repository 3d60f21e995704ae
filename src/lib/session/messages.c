/* A session's control messages, and what each way of losing the connection means. */
#include "session/internal.h"

#include "base/units.h"

static bool fail_not_sonded(struct session *session, const char *what)
{
    int port = address_port(&session->peer);
    return failure_set(&session->failure, CAUSE_NOT_SONDED,
                       "port %d on %s is open, but is not a working sonded: it %s%s", port,
                       session->peer_name, what,
                       port == IPERF3_PORT ? "; for an iperf3 server, add --iperf3" : "");
}

static bool is_unauthenticated(const struct session *session)
{
    return session->is_client && !session->control->framing.peer_preamble_seen;
}

void session_lose_connection(struct session *session)
{
    if (is_unauthenticated(session))
        fail_not_sonded(session, "closed the connection without a reply");
    else
        failure_set(&session->failure, CAUSE_CLOSED, "%s closed the connection %s the test",
                    session->peer_name, session->control->test.started ? "during" : "before");
}

void session_lose_patience(struct session *session)
{
    if (is_unauthenticated(session))
        fail_not_sonded(session, "does not answer");
    else
        failure_set(&session->failure, CAUSE_SILENCE,
                    "nothing heard from %s for %s; the path or the far end is down",
                    session->peer_name,
                    time_phrase(nanos_to_seconds(session->settings->silence)).text);
}

static void fail_framing(struct session *session, enum framing_result result)
{
    const char *peer = session->peer_name;
    if (result == FRAMING_FOREIGN)
        fail_not_sonded(session, "speaks another protocol");
    else if (result == FRAMING_GARBLED)
        failure_set(&session->failure, CAUSE_PROTOCOL, "%s sent a malformed message", peer);
    else if (!session->control->framing.key_proven)
        failure_set(&session->failure, CAUSE_KEY,
                    "%s does not have this key; give both ends the same --key-file", peer);
    else
        failure_set(&session->failure, CAUSE_PROTOCOL,
                    "a message from %s failed authentication: it was altered on the way", peer);
}

static void take_peer_failure(struct session *session, const json_t *message, const char *verb)
{
    char code[32];
    char text[sizeof session->failure.message];
    struct fields fields = {message, NULL};
    field_text(&fields, "code", code, sizeof code);
    field_text(&fields, "message", text, sizeof text);
    enum cause cause = cause_from_peer(code);
    if (!session->control->test.started && cause_status(cause) != SONDE_REFUSED)
        cause = CAUSE_DECLINED;
    failure_set(&session->failure, cause, "%s %s the test: %s", session->peer_name, verb, text);
}

/* Returns whether the message was the session's own business. */
static bool handle_own(struct session *session, const json_t *message)
{
    struct test_state *test = &session->control->test;
    if (session->is_client && message_is(message, "start"))
        test->started = session->control->framing.long_messages = true;
    test->overlapped |= test->started && json_is_true(json_object_get(message, "overlapped"));

    if (message_is(message, "refused")) {
        take_peer_failure(session, message, "refused");
    } else if (message_is(message, "end")) {
        /* One that comes before the start belongs to the connection's previous test. */
        test->peer_ended = test->started;
        if (test->started && json_object_get(message, "code"))
            take_peer_failure(session, message, "ended");
    } else if (message_is(message, "udp-up")) {
        if (session->is_client && session->links)
            links_confirm_udp(session, message);
    } else {
        return message_is(message, "heartbeat");
    }
    return true;
}

static void keep(struct session *session, json_t *message, size_t bytes)
{
    struct control *control = session->control;
    if (!control->backlog)
        control->backlog = json_array();
    control->backlog_bytes += bytes;
    if (control->backlog_bytes >
            2 * MAX(framing_longest(&control->framing), CLIENT_MESSAGE_BYTES) ||
        json_array_append(control->backlog, message))
        failure_set(&session->failure, CAUSE_PROTOCOL,
                    "%s sent more messages than the test can use", session->peer_name);
}

void session_absorb(struct session *session)
{
    struct framing *framing = &session->control->framing;
    while (!session_is_over(session)) {
        size_t before = framing->in.length;
        json_t *message = NULL;
        enum framing_result result = framing_take(framing, &message);
        if (result == FRAMING_INCOMPLETE)
            return;
        if (result != FRAMING_MESSAGE)
            fail_framing(session, result);
        else if (!handle_own(session, message))
            keep(session, message, before - framing->in.length);
        json_decref(message);
    }
}

const json_t *session_message(const struct session *session)
{
    return session->control->message;
}

bool session_message_is(const struct session *session, const char *type)
{
    return message_is(session_message(session), type);
}

bool session_send(struct session *session, const char *type, json_t *body)
{
    /* It rides on whatever is sent next, so the client knows by the time it has the results. */
    const struct mailbox *mailbox = session->links ? session->links->mailbox : NULL;
    if (mailbox && atomic_load(&mailbox->overlapped))
        json_put_flag(body, "overlapped", true);
    if (!control_send(session->control, type, body))
        failure_set(&session->failure, CAUSE_LOCAL, "cannot queue the \"%s\" message for %s", type,
                    session->peer_name);
    return !session_is_over(session);
}

bool session_check(struct session *session, const struct fields *fields)
{
    return !fields->bad ||
           failure_set(&session->failure, CAUSE_PROTOCOL, "%s sent a message with a bad \"%s\"",
                       session->peer_name, fields->bad);
}
