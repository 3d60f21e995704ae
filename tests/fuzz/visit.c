#include "visit.h"

#include "base/text.h"
#include "server/connection_internal.h"

#include <unistd.h>

static const struct engine *asked_for;

static struct demand demand_a_turn(const void *options, const struct settings *settings)
{
    struct demand demand = asked_for->demand(options, settings);
    REQUIRE(demand.duration >= 0 && demand.streams >= 0 && demand.udp_bps >= 0);
    demand.queues = true;
    return demand;
}

static const struct engine *find_queuing_engine(const char *name)
{
    static struct engine queuing;
    asked_for = engine_find_served(name);
    if (!asked_for)
        return NULL;
    queuing = *asked_for;
    queuing.demand = demand_a_turn;
    return &queuing;
}

static void check_log(void *context, const char *line)
{
    (void)context;
    REQUIRE_OF(line, text_is_printable(line));
}

static void ignore_tick(evutil_socket_t fd, short events, void *argument)
{
    (void)fd, (void)events, (void)argument;
}

static void open_pair(int fds[2])
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) == 0);
}

void visit_begin(struct visit *visit, bool is_iperf3)
{
    static struct event_base *base;
    base = base ? base : event_base_new();
    struct server *server = &visit->server;
    REQUIRE(base && server_init(server));
    server->find_engine = find_queuing_engine;
    server->log.write = check_log;
    queue_init(&server->queue, 1);
    server->base = base;
    server->tick = evtimer_new(base, ignore_tick, NULL);

    int fds[2];
    union address client;
    open_pair(fds);
    REQUIRE(address_parse("192.0.2.1", &client));
    visit->fd = fds[0];
    connection_open(is_iperf3 ? &server->iperf3_port : &server->port, fds[1], &client);
}

void visit_exchange(struct visit *visit, struct byte_queue *out, struct byte_queue *in)
{
    if (out->length > 0)
        send(visit->fd, out->bytes, out->length, MSG_NOSIGNAL);
    out->length = 0;
    event_base_loop(visit->server.base, EVLOOP_NONBLOCK);
    uint8_t bytes[4096];
    for (ssize_t length; (length = recv(visit->fd, bytes, sizeof bytes, 0)) > 0;)
        REQUIRE(byte_queue_add(in, bytes, (size_t)length));
}

void visit_end(struct visit *visit)
{
    struct server *server = &visit->server;
    const struct server_config *config = server_config(server);
    const struct connection *connection = TAILQ_FIRST(&server->connections);
    REQUIRE(TAILQ_EMPTY(&server->tests));
    if (connection && connection->test) {
        const struct demand *demand = &connection->test->demand;
        REQUIRE(demand->duration <= config->max_time && demand->streams <= config->max_streams);
    }
    close(visit->fd);
    event_base_loop(server->base, EVLOOP_NONBLOCK);
    REQUIRE(TAILQ_EMPTY(&server->connections) && TAILQ_EMPTY(&server->queue.waiting));
    event_free(server->tick);
    server->tick = NULL;
    server->base = NULL;
    server_free(server);
}

void put_line(struct framing *framing, struct feed line)
{
    json_t *message = json_from_text((const char *)line.data, line.size, NULL);
    const char *type = json_text_at(message, "type");
    if (type)
        framing_put(framing, type, json_copy(message));
    else
        byte_queue_add(&framing->out, line.data, line.size);
    json_decref(message);
}

int connection_holding(const struct byte_queue *bytes, int *other_end)
{
    int fds[2];
    open_pair(fds);
    if (bytes->length > 0)
        send(fds[1], bytes->bytes, bytes->length, MSG_NOSIGNAL);
    shutdown(fds[1], SHUT_WR);
    *other_end = fds[1];
    return fds[0];
}
