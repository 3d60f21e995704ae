#include "server/connection_internal.h"

#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"
#include "server/access.h"
#include "server/connection_limits.h"

#include <errno.h>

/* A check can have each of its parts refused in turn. */
enum { REFUSALS_IN_A_ROW = 16 };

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

static void log_refusal(struct connection *connection, const char *reason)
{
    log_line(&connection->server->log, LOG_REFUSAL, &connection->peer, "%srefused: %s",
             connection->dialect->log_prefix, reason);
}

void connection_dismiss(struct connection *connection, const struct failure *failure)
{
    log_refusal(connection, failure->message);
    connection->dialect->send_refusal(connection, failure);
    drop_test(connection);
    enter_stage(connection, STAGE_LEAVING, LINGER_TIME);
}

void connection_refuse(struct connection *connection, const struct failure *failure)
{
    bool may_ask_again = failure->cause != CAUSE_KEY && connection->stage >= STAGE_IDLE &&
                         connection->dialect->converses &&
                         ++connection->refusals < REFUSALS_IN_A_ROW;
    connection_dismiss(connection, failure);
    if (may_ask_again)
        connection->stage = STAGE_IDLE;
}

void connection_refuse_because(struct connection *connection, enum cause cause, const char *message)
{
    struct failure failure = {0};
    failure_set(&failure, cause, "%s", message);
    connection_refuse(connection, &failure);
}

static void start_test(struct connection *connection)
{
    struct failure failure = {0};
    if (!test_start(connection->test, &connection->control, &failure)) {
        connection_refuse(connection, &failure);
        return;
    }
    connection->refusals = 0;
    event_del(connection->readable);
    enter_stage(connection, STAGE_RUNNING, NEVER);
}

void connection_submit(struct connection *connection, struct test *test)
{
    struct server *server = connection->server;
    struct failure failure = {0};
    connection->test = test;
    test->connection = connection;
    test->dialect = connection->dialect;
    bool queues =
        connection->turn.state != TURN_ACTIVE && (test->demand.queues || connection->holds_turn);
    if (!connection_limits_admits(connection, test, queues, &failure)) {
        connection_refuse(connection, &failure);
        return;
    }
    socket_set_tos(connection->control.fd, test_tos(test));
    port_reflect_class(connection->port, connection->control.fd, test_tos(test));
    if (!queues) {
        start_test(connection);
        return;
    }
    enter_stage(connection, STAGE_QUEUED, NEVER);
    connection->place_sent = 0;
    queue_join(&server->queue, &connection->turn, &test->allowance.account, connection);
    bell_ring(server->bell);
}

bool connection_hand_over(struct connection *connection, struct test *test, size_t stream)
{
    connection->stage = STAGE_GONE;
    if (!test || !mailbox_wants(&test->mailbox, LINK_TCP, stream))
        return false;
    event_del(connection->readable);
    mailbox_put(&test->mailbox, LINK_TCP, stream, connection->control.fd);
    connection->control.fd = -1;
    return true;
}

bool connection_is_allowed(struct connection *connection)
{
    if (access_allows(connection->server, &connection->peer))
        return true;
    struct failure failure = {0};
    failure_set(&failure, CAUSE_NOT_ALLOWED, "%s is not in the server's --allow list",
                address_text(&connection->peer).text);
    connection_refuse(connection, &failure);
    return false;
}

/* Reads no further: on a data connection the rest is the test's. */
static void read_preamble(struct connection *connection)
{
    const struct dialect *dialect = connection->dialect;
    size_t *length = &connection->preamble_length;
    ssize_t got = recv(connection->control.fd, connection->preamble + *length,
                       dialect->preamble_bytes - *length, 0);
    if (got < 0 && errno == EAGAIN)
        return;
    *length += got > 0 ? (size_t)got : 0;
    if (got <= 0 || !dialect->is_plausible(connection->preamble, *length))
        connection->stage = STAGE_GONE;
    else if (*length == dialect->preamble_bytes)
        dialect->take_preamble(connection);
}

static void on_readable(evutil_socket_t fd, short events, void *argument)
{
    (void)fd, (void)events;
    struct connection *connection = argument;
    if (connection->stage == STAGE_PREAMBLE)
        read_preamble(connection);
    else if (control_receive(&connection->control))
        connection->dialect->take_messages(connection);
    else
        connection->stage = STAGE_GONE;
    if (connection->stage == STAGE_LEAVING)
        connection->control.framing.in.length = 0;
    free_if_gone(connection);
}

static void make_way(struct server *server, const union address *newcomer)
{
    struct connection *surplus = connection_limits_find_surplus(server, newcomer);
    if (!surplus)
        return;
    const char *reason = "too many connections are open without a test; try again in 1 s";
    if (surplus->stage == STAGE_PREAMBLE)
        log_refusal(surplus, reason);
    else if (surplus->stage != STAGE_LEAVING)
        connection_refuse_because(surplus, CAUSE_BUSY, reason);
    surplus->stage = STAGE_GONE;
    free_if_gone(surplus);
}

void connection_open(struct port *port, int fd, const union address *peer)
{
    struct server *server = port->server;
    make_way(server, peer);
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) {
        close_fd(&fd);
        return;
    }
    *connection = (struct connection){
        .server = server, .port = port, .dialect = port->dialect, .peer = *peer, .control.fd = fd};
    TAILQ_INSERT_TAIL(&server->connections, connection, entry);
    enter_stage(connection, STAGE_PREAMBLE, server_config(server)->max_handshake);
    connection->readable =
        event_new(server->base, fd, EV_READ | EV_PERSIST, on_readable, connection);
    if (!connection->readable || event_add(connection->readable, NULL) != 0)
        connection->stage = STAGE_GONE;
    free_if_gone(connection);
    server_need_tick(server);
}

static void refuse_slow_handshake(struct connection *connection)
{
    struct failure failure = {0};
    failure_set(
        &failure, CAUSE_LIMIT,
        "no request came within the server's --max-handshake of %s; try again now",
        time_phrase(nanos_to_seconds(server_config(connection->server)->max_handshake)).text);
    connection_dismiss(connection, &failure);
}

static void tick(struct connection *connection, nanos now)
{
    struct control *control = &connection->control;
    if (connection->stage == STAGE_QUEUED && connection->dialect->converses) {
        nanos silence = job_settings(&connection->test->job)->silence;
        control_keep_alive(control, silence);
        connection->deadline = control->last_heard + silence;
    }
    control_flush(control);
    bool overstays = connection->turn.state == TURN_ACTIVE && now >= connection->turn_deadline;
    bool shakes_hands = connection->stage == STAGE_HELLO ||
                        (connection->stage == STAGE_IDLE && !connection->has_asked);
    if (now >= connection->deadline && shakes_hands)
        refuse_slow_handshake(connection);
    else if (now >= connection->deadline || overstays)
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
    connection->holds_turn &= !broke && clock_monotonic() < connection->turn_deadline;
    drop_test(connection);
    control_reset_test(&connection->control);
    enter_stage(connection, connection->dialect->converses ? STAGE_IDLE : STAGE_LEAVING,
                broke ? LINGER_TIME : server_config(connection->server)->max_handshake);
    /* A stock iperf3 client may read until the end of the file. */
    if (connection->stage == STAGE_LEAVING)
        shutdown(connection->control.fd, SHUT_WR);
    if (event_add(connection->readable, NULL) != 0)
        connection->stage = STAGE_GONE;
    connection->dialect->take_messages(connection);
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
        if (++place != connection->place_sent && connection->dialect->converses)
            control_send(&connection->control, "queued", json_pack("{s:i}", "place", (int)place));
        connection->place_sent = place;
    }
}

void connections_close_all(struct server *server)
{
    for (struct connection *each = TAILQ_FIRST(&server->connections), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        if (each->stage == STAGE_QUEUED)
            connection_refuse_because(each, CAUSE_BUSY, "the server is shutting down");
        each->stage = STAGE_GONE;
        free_if_gone(each);
    }
}
