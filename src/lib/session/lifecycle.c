#include "session/lifecycle.h"

#include "base/bytes.h"
#include "base/units.h"
#include "net/clock.h"
#include "record/findings.h"
#include "session/dial.h"
#include "session/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

enum { TOKEN_BYTES = 8 };

static bool agree_on_key(struct session *session, const struct keyring *keys)
{
    const json_t *hello =
        session_expect(session, "hello", clock_monotonic() + 2 * session->settings->silence);
    if (!hello)
        return false;
    if (!json_flag_at(hello, "keyed"))
        return failure_set(&session->failure, CAUSE_KEY,
                           "%s has no key, so it cannot prove who it is", session->peer_name);
    framing_require_key(&session->control->framing, keys);
    /* Whatever came along with the hello has waited for the key. */
    session_absorb(session);
    return !session_is_over(session);
}

bool session_connect(struct session *session, const struct keyring *keys, json_t *record)
{
    session->control = session_dial(session, DEFAULT_PORT, record);
    if (!session->control)
        return false;
    /* Without a key the request need not wait for the server's hello, which saves a round trip. */
    bool keyed = keys->count > 0;
    session->control->framing.awaits_key = keyed;
    return session_send(session, "hello", hello_new(keyed)) &&
           (!keyed || agree_on_key(session, keys));
}

void session_disconnect(struct session *session)
{
    control_free(&session->control);
}

static int64_t report_place(struct session *session)
{
    struct fields fields = {session_message(session), NULL};
    int64_t place = field_integer(&fields, "place", 1, INT32_MAX);
    if (!session_check(session, &fields) || !session->listener)
        return place;
    char message[HOST_NAME_BYTES + 80];
    snprintf(message, sizeof message, "waiting for %s: place %" PRId64 " in its queue",
             session->peer_name, place);
    json_t *event = progress_event(message);
    record_set_count(event, KEY_QUEUE_PLACE, place);
    session->listener(session->listener_context, SONDE_EVENT_PROGRESS, event);
    return place;
}

static bool await_start(struct session *session, json_t *record)
{
    nanos queued_at = NEVER;
    nanos max_wait = session->settings->max_wait;
    nanos deadline = clock_monotonic() + 2 * session->settings->silence;
    int64_t place = 0;
    enum wake wake = WAKE_MESSAGE;
    while ((wake = session_wait(session, NULL, 0, deadline)) == WAKE_MESSAGE &&
           !session_message_is(session, "start"))
        if (session_message_is(session, "queued")) {
            queued_at = MIN(queued_at, clock_monotonic());
            deadline = queued_at + max_wait;
            place = report_place(session);
        }
    record_set(record, METRIC_QUEUED_S,
               place ? nanos_to_seconds(clock_monotonic() - queued_at) : 0);

    if (wake == WAKE_DEADLINE && place)
        failure_set(&session->failure, CAUSE_BUSY,
                    "%s is busy: still at place %" PRId64 " in its queue after %s (--max-wait)",
                    session->peer_name, place, time_phrase(nanos_to_seconds(max_wait)).text);
    else if (wake == WAKE_DEADLINE)
        failure_set(&session->failure, CAUSE_PROTOCOL, "%s does not answer the request",
                    session->peer_name);
    return wake == WAKE_MESSAGE;
}

static bool read_start(struct session *session, json_t *record)
{
    struct fields fields = {session_message(session), NULL};
    uint8_t token[TOKEN_BYTES];
    field_bytes(&fields, "token", token, sizeof token);
    session->token = get_big_endian(token, sizeof token);
    char text[80];
    field_text(&fields, "version", text, sizeof text);
    record_set_text(record, KEY_TARGET_VERSION, text);
    field_text(&fields, "kernel", text, sizeof text);
    record_set_text(record, KEY_TARGET_KERNEL, text);
    return session_check(session, &fields);
}

bool session_begin_test(struct session *session, json_t *request, json_t *record)
{
    control_reset_test(session->control);
    session->control->test.requested = true;
    session->intervals_reported = 0;
    if (session->holds_turn)
        json_put_flag(request, "hold", true);
    return session_send(session, "request", request) && await_start(session, record) &&
           read_start(session, record) && links_create(session, NULL);
}

void session_end_test(struct session *session, json_t *record)
{
    const struct test_state *test = &session->control->test;
    if (test->started)
        session_send(session, "end", failure_to_message(&session->failure));
    links_destroy(session);
    if (!test->overlapped)
        return;
    json_t *finding = record_add_finding(
        record, FINDING_OVERLAPPED, DIRECTIONS,
        "Another test loaded %s at the same time, so these figures may be worse than the path's.",
        session->peer_name);
    finding_set_remedy(finding, "Measure again when it is idle.");
}

bool session_begin_serving(struct session *session, struct control *control,
                           struct mailbox *mailbox)
{
    session->control = control;
    control_reset_test(control);
    control->test.requested = control->test.started = control->framing.long_messages = true;

    uint8_t token[TOKEN_BYTES];
    put_big_endian(token, sizeof token, session->token);
    struct utsname host = {0};
    uname(&host);
    json_t *start = json_object();
    json_put(start, "token", json_from_bytes(token, sizeof token));
    json_put_text(start, "version", SONDE_VERSION);
    json_put_text(start, "kernel", host.release);
    links_create(session, mailbox);
    return session_send(session, "start", start);
}

void session_end_serving(struct session *session)
{
    session_send(session, "end", failure_to_message(&session->failure));
    links_destroy(session);
    bool reported_success = !has_failed(&session->failure);
    while (session_wait(session, NULL, 0, NEVER) != WAKE_OVER)
        continue;
    if (reported_success && has_failed(&session->failure) && !session->control->test.peer_ended)
        session_send(session, "end", failure_to_message(&session->failure));
}
