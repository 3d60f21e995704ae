/* Sonde's own protocol. See docs/protocol.md. */
#include "server/connection_internal.h"

#include "server/reflector.h"
#include "session/keys.h"
#include "session/lifecycle.h"
#include "wire/preamble.h"

static void take_request(struct connection *connection, const json_t *request)
{
    const struct framing *framing = &connection->control.framing;
    connection->has_asked = true;
    if (framing->key_proven && !keyring_has(&connection->server->keys, framing_key(framing))) {
        connection_refuse_because(connection, CAUSE_KEY, "the key has been withdrawn");
        return;
    }
    /* The client sends requests without reading, so the replies would pile up here. */
    if (framing->out.length > CLIENT_MESSAGE_BYTES) {
        connection->stage = STAGE_GONE;
        return;
    }
    struct failure failure = {0};
    struct test *test = test_admit(connection->server, request, &connection->peer, &failure);
    connection->holds_turn = json_flag_at(request, "hold");
    if (test)
        connection_submit(connection, test);
    else
        connection_refuse(connection, &failure);
}

static void take_hello(struct connection *connection, const json_t *hello)
{
    const struct keyring *keys = &connection->server->keys;
    bool keyed = keys->count > 0;
    if (!message_is(hello, "hello")) {
        connection->stage = STAGE_GONE;
    } else if (json_flag_at(hello, "keyed") != keyed) {
        connection_refuse_because(connection, CAUSE_KEY,
                                  keyed ? "the server needs a key; give --key-file"
                                        : "the client has a key, but the server has none");
    } else {
        control_send(&connection->control, "hello", hello_new(keyed));
        if (keyed)
            framing_require_key(&connection->control.framing, keys);
        connection->stage = STAGE_IDLE;
    }
}

static void refuse_overlong(struct connection *connection)
{
    struct failure failure = {0};
    failure_set(&failure, CAUSE_LIMIT,
                "a message is above the server's message size of %zu bytes; waiting will not help",
                framing_longest(&connection->control.framing));
    connection_dismiss(connection, &failure);
}

/* Anything else that comes between tests is left over from the last one. */
static void take_messages(struct connection *connection)
{
    while (connection->stage >= STAGE_HELLO && connection->stage <= STAGE_QUEUED) {
        json_t *message = NULL;
        enum framing_result result = framing_take(&connection->control.framing, &message);
        if (result == FRAMING_INCOMPLETE)
            return;
        if (result == FRAMING_FORGED)
            connection_refuse_because(connection, CAUSE_KEY, "a wrong key, or an altered message");
        else if (result == FRAMING_GARBLED && framing_is_overlong(&connection->control.framing))
            refuse_overlong(connection);
        else if (result != FRAMING_MESSAGE)
            connection->stage = STAGE_GONE;
        else if (connection->stage == STAGE_HELLO)
            take_hello(connection, message);
        else if (connection->stage == STAGE_IDLE && message_is(message, "request"))
            take_request(connection, message);
        json_decref(message);
    }
}

static void take_preamble(struct connection *connection)
{
    struct preamble preamble = preamble_decode(connection->preamble);
    if (preamble.kind == CONNECTION_DATA) {
        connection_hand_over(connection, test_find(connection->server, preamble.token),
                             preamble.stream);
        return;
    }
    if (!connection_is_allowed(connection))
        return;
    if (preamble.version != WIRE_VERSION || preamble.kind != CONNECTION_CONTROL) {
        connection_refuse_because(connection, CAUSE_VERSION,
                                  "the server speaks version 1 of the protocol");
        return;
    }
    control_init(&connection->control, connection->control.fd, false);
    connection->stage = STAGE_HELLO;
}

static void send_refusal(struct connection *connection, const struct failure *failure)
{
    control_send(&connection->control, "refused", failure_to_message(failure));
}

static void serve(struct test *test)
{
    if (session_begin_serving(&test->session, test->control, &test->mailbox))
        test->job.engine->serve(&test->session, job_options(&test->job));
    session_end_serving(&test->session);
}

const struct dialect dialect_sonde = {
    .log_prefix = "",
    .converses = true,
    .preamble_bytes = PREAMBLE_BYTES,
    .is_plausible = preamble_is_plausible,
    .take_preamble = take_preamble,
    .take_messages = take_messages,
    .send_refusal = send_refusal,
    .take_datagram = reflector_take,
    .serve = serve,
};
