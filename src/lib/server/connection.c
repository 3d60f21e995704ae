#include "server/connection.h"

#include "net/clock.h"
#include "net/thread.h"
#include "server/test.h"
#include "wire/preamble.h"

#include <errno.h>
#include <inttypes.h>

#define HANDSHAKE_TIME (10 * SECOND)
#define LINGER_TIME (2 * SECOND)

enum stage {
    STAGE_PREAMBLE,
    STAGE_HELLO,
    STAGE_IDLE, /* a request may come */
    STAGE_QUEUED,
    STAGE_RUNNING,
    STAGE_LEAVING, /* refused: it stays open a moment, so that the refusal is not lost to a reset */
    STAGE_GONE,    /* to be freed by whoever called into it */
};

struct connection {
    TAILQ_ENTRY(connection) entry;
    struct server *server;
    enum stage stage;
    union address peer;
    struct control control;
    struct event *readable;
    nanos deadline;
    uint8_t preamble[PREAMBLE_BYTES];
    size_t preamble_length;
    struct test *test;
    struct turn turn;
    size_t place_told;
    bool holds_turn;     /* between its tests too */
    nanos turn_deadline; /* so that it cannot do so for ever */
};

static void enter_stage(struct connection *connection, enum stage stage, nanos allowed)
{
    connection->stage = stage;
    connection->deadline = clock_monotonic() + allowed;
}

static void drop_test(struct connection *connection)
{
    test_free(connection->test);
    connection->test = NULL;
    struct turn *turn = &connection->turn;
    if (turn->state == TURN_NONE || (turn->state == TURN_ACTIVE && connection->holds_turn))
        return;
    queue_leave(&connection->server->queue, turn);
    bell_ring(connection->server->bell);
}

static void free_if_gone(struct connection *connection)
{
    if (connection->stage != STAGE_GONE)
        return;
    connection->holds_turn = false;
    drop_test(connection);
    TAILQ_REMOVE(&connection->server->connections, connection, entry);
    if (connection->readable)
        event_free(connection->readable);
    control_close(&connection->control);
    free(connection);
}

/* A client that is past the handshake may ask again; any other is shown out. */
static void refuse(struct connection *connection, const struct failure *failure)
{
    server_log(connection->server, &connection->peer, "refused: %s", failure->message);
    control_send(&connection->control, "refused", failure_to_message(failure));
    drop_test(connection);
    if (failure->cause == CAUSE_KEY || connection->stage < STAGE_IDLE)
        enter_stage(connection, STAGE_LEAVING, LINGER_TIME);
    else
        enter_stage(connection, STAGE_IDLE, LINGER_TIME);
}

static void refuse_because(struct connection *connection, enum cause cause, const char *message)
{
    struct failure failure = {0};
    failure_set(&failure, cause, "%s", message);
    refuse(connection, &failure);
}

static void start_test(struct connection *connection)
{
    struct failure failure = {0};
    if (!test_start(connection->test, &connection->control, &failure)) {
        refuse(connection, &failure);
        return;
    }
    event_del(connection->readable);
    enter_stage(connection, STAGE_RUNNING, NEVER);
}

static void take_request(struct connection *connection, const json_t *request)
{
    struct server *server = connection->server;
    struct failure failure = {0};
    int64_t max_queue = server_config(server)->max_queue;
    connection->test = test_admit(server, request, &connection->peer, &failure);
    connection->holds_turn = record_flag(request, "hold");
    bool queues = connection->test && connection->turn.state != TURN_ACTIVE &&
                  (connection->test->demand.queues || connection->holds_turn);
    if (queues && queue_length_after_join(&server->queue) > (size_t)max_queue)
        failure_set(&failure, CAUSE_QUEUE_FULL,
                    "its queue is full (--max-queue %" PRId64 "); try again later", max_queue);
    if (!connection->test || has_failed(&failure)) {
        refuse(connection, &failure);
        return;
    }
    connection->test->connection = connection;
    if (!queues) {
        start_test(connection);
        return;
    }
    enter_stage(connection, STAGE_QUEUED, NEVER);
    connection->place_told = 0;
    queue_join(&server->queue, &connection->turn, &connection->peer, connection);
    bell_ring(server->bell);
}

static void take_hello(struct connection *connection, const json_t *hello)
{
    const struct keyring *keys = &connection->server->keys;
    bool keyed = keys->count > 0;
    if (!message_is(hello, "hello")) {
        connection->stage = STAGE_GONE;
    } else if (record_flag(hello, "keyed") != keyed) {
        refuse_because(connection, CAUSE_KEY,
                       keyed ? "the server needs a key; give --key-file"
                             : "the client has a key, but the server has none");
    } else {
        control_send(&connection->control, "hello", hello_new(keyed));
        if (keyed)
            framing_require_key(&connection->control.framing, keys);
        connection->stage = STAGE_IDLE;
    }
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
            refuse_because(connection, CAUSE_KEY, "a wrong key, or an altered message");
        else if (result != FRAMING_MESSAGE)
            connection->stage = STAGE_GONE;
        else if (connection->stage == STAGE_HELLO)
            take_hello(connection, message);
        else if (connection->stage == STAGE_IDLE && message_is(message, "request"))
            take_request(connection, message);
        json_decref(message);
    }
}

static void hand_to_test(struct connection *connection, const struct preamble *preamble)
{
    struct test *test = test_find(connection->server, preamble->token);
    connection->stage = STAGE_GONE;
    if (!test || !mailbox_wants(&test->mailbox, LINK_TCP, preamble->stream))
        return;
    event_del(connection->readable);
    mailbox_put(&test->mailbox, LINK_TCP, preamble->stream, connection->control.fd);
    connection->control.fd = -1;
}

static void take_preamble(struct connection *connection)
{
    struct preamble preamble = preamble_decode(connection->preamble);
    if (preamble.kind == CONNECTION_DATA) {
        hand_to_test(connection, &preamble);
    } else if (!config_allows(server_config(connection->server), &connection->peer)) {
        struct failure failure = {0};
        failure_set(&failure, CAUSE_NOT_ALLOWED, "%s is not in the server's --allow list",
                    address_text(&connection->peer).text);
        refuse(connection, &failure);
    } else if (preamble.version != WIRE_VERSION || preamble.kind != CONNECTION_CONTROL) {
        refuse_because(connection, CAUSE_VERSION, "the server speaks version 1 of the protocol");
    } else {
        control_init(&connection->control, connection->control.fd, false);
        connection->stage = STAGE_HELLO;
    }
}

/* Reads no further: on a data connection the rest is the test's. */
static void read_preamble(struct connection *connection)
{
    size_t *length = &connection->preamble_length;
    ssize_t got =
        recv(connection->control.fd, connection->preamble + *length, PREAMBLE_BYTES - *length, 0);
    if (got < 0 && errno == EAGAIN)
        return;
    *length += got > 0 ? (size_t)got : 0;
    if (got <= 0 || !preamble_is_plausible(connection->preamble, *length))
        connection->stage = STAGE_GONE;
    else if (*length == PREAMBLE_BYTES)
        take_preamble(connection);
}

static void on_readable(evutil_socket_t fd, short events, void *argument)
{
    (void)fd, (void)events;
    struct connection *connection = argument;
    if (connection->stage == STAGE_PREAMBLE)
        read_preamble(connection);
    else if (control_receive(&connection->control))
        take_messages(connection);
    else
        connection->stage = STAGE_GONE;
    if (connection->stage == STAGE_LEAVING)
        connection->control.framing.in.length = 0;
    free_if_gone(connection);
}

void connection_open(struct server *server, int fd, const union address *peer)
{
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        close_fd(&fd);
        return;
    }
    *connection = (struct connection){.server = server, .peer = *peer, .control.fd = fd};
    TAILQ_INSERT_TAIL(&server->connections, connection, entry);
    enter_stage(connection, STAGE_PREAMBLE, HANDSHAKE_TIME);
    connection->readable =
        event_new(server->base, fd, EV_READ | EV_PERSIST, on_readable, connection);
    if (!connection->readable || event_add(connection->readable, NULL) != 0)
        connection->stage = STAGE_GONE;
    free_if_gone(connection);
    server_need_tick(server);
}

static void tick(struct connection *connection, nanos now)
{
    struct control *control = &connection->control;
    if (connection->stage == STAGE_QUEUED) {
        nanos silence = job_settings(&connection->test->job)->silence;
        control_keep_alive(control, silence);
        connection->deadline = control->last_heard + silence;
    }
    control_flush(control);
    bool overstays = connection->turn.state == TURN_ACTIVE && now >= connection->turn_deadline;
    if (now >= connection->deadline || overstays)
        connection->stage = STAGE_GONE;
    free_if_gone(connection);
}

void connections_tick(struct server *server)
{
    nanos now = clock_monotonic();
    for (struct connection *each = TAILQ_FIRST(&server->connections), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (each->stage != STAGE_RUNNING)
            tick(each, now);
    }
}

static void take_back(struct connection *connection)
{
    bool broke = !connection->control.test.peer_ended;
    connection->holds_turn &= clock_monotonic() < connection->turn_deadline;
    drop_test(connection);
    control_reset_test(&connection->control);
    enter_stage(connection, STAGE_IDLE, broke ? LINGER_TIME : HANDSHAKE_TIME);
    if (event_add(connection->readable, NULL) != 0)
        connection->stage = STAGE_GONE;
    take_messages(connection);
    free_if_gone(connection);
}

void connections_reap_tests(struct server *server)
{
    for (struct test *each = TAILQ_FIRST(&server->tests), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (atomic_load(&each->finished))
            take_back(each->connection);
    }
}

void connections_advance_queue(struct server *server)
{
    struct turn *turn = NULL;
    while ((turn = queue_admit(&server->queue))) {
        struct connection *connection = turn->owner;
        connection->turn_deadline = clock_monotonic() + server_config(server)->max_time;
        start_test(connection);
    }
    size_t place = 0;
    TAILQ_FOREACH (turn, &server->queue.waiting, entry) {
        struct connection *connection = turn->owner;
        if (++place != connection->place_told)
            control_send(&connection->control, "queued", json_pack("{s:i}", "place", (int)place));
        connection->place_told = place;
    }
}

void connections_close_all(struct server *server)
{
    for (struct connection *each = TAILQ_FIRST(&server->connections), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (each->stage == STAGE_QUEUED)
            refuse_because(each, CAUSE_BUSY, "the server is shutting down");
        each->stage = STAGE_GONE;
        free_if_gone(each);
    }
}
