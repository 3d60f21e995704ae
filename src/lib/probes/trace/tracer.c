#include "probes/trace/tracer.h"

#include "net/clock.h"
#include "net/icmp_errors.h"
#include "net/receive.h"
#include "net/thread.h"
#include "wire/datagram.h"

#include <errno.h>
#include <sodium.h>

/* Above the ports that Linux hands out by itself. */
enum { FIRST_SOURCE_PORT = 61000, SOURCE_PORTS = 4096 };
enum { READS_PER_TURN = 64 };

struct flow {
    struct session *session;
    struct route_search *search;
    int fd;
    uint64_t token;
};

/* The same for a target in every run, so that load balancers choose the same way each time. */
static int usual_source_port(const union address *target)
{
    struct in6_addr address = address_as_ipv6(target);
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof address.s6_addr; i++)
        hash = hash * 251 + address.s6_addr[i];
    return FIRST_SOURCE_PORT + (int)(hash % SOURCE_PORTS);
}

/* Another trace may have the port for a moment. After `give_up`, any port will do. */
static bool bind_source(const struct flow *flow, nanos give_up)
{
    struct session *session = flow->session;
    union address source = session->local;
    address_set_port(&source, usual_source_port(&session->peer));
    while (bind(flow->fd, &source.any, address_length(&source)) != 0) {
        if (errno != EADDRINUSE || address_port(&source) == 0)
            return failure_set_errno(&session->failure, "cannot send from %s",
                                     address_text(&source).text);
        if (session_poll(session, NULL, 0, clock_monotonic() + 20 * MILLISECOND) == WAKE_OVER)
            return false;
        if (clock_monotonic() >= give_up)
            address_set_port(&source, 0);
    }
    return true;
}

static bool open_flow(struct flow *flow, nanos give_up)
{
    struct session *session = flow->session;
    union address target = session->peer;
    address_set_port(&target, CLOSED_UDP_PORT);
    struct origin origin = {.device = session->origin.device, .tos = session->origin.tos};
    flow->fd = socket_open(&target, SOCK_DGRAM, 0, &origin, &session->failure);
    if (flow->fd < 0 || !bind_source(flow, give_up))
        return false;
    icmp_errors_ask(flow->fd);
    receive_ask_timestamps(flow->fd);
    /* The kernel would draw a new label for each socket, and load balancers read it. */
    if (!address_is_ipv4(&target))
        socket_set(flow->fd, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, 0);
    randombytes_buf(&flow->token, sizeof flow->token);
    return connect(flow->fd, &target.any, address_length(&target)) == 0 ||
           failure_set_connect(&session->failure, errno, session->peer_name, &target);
}

static void send_probe(const struct flow *flow, int ttl)
{
    socket_set_ip(flow->fd, IP_TTL, IPV6_UNICAST_HOPS, ttl);
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_PROBE,
                                              .token = flow->token,
                                              .sequence = flow->search->sent - 1});
    send_despite_icmp(flow->fd, bytes, sizeof bytes);
}

static enum route_end end_meant_by(const struct icmp_error *error, const union address *target)
{
    if (error->kind == ICMP_KIND_EXPIRED)
        return ROUTE_OPEN;
    if (address_same_host(&error->from, target))
        return ROUTE_REACHED;
    return error->kind == ICMP_KIND_UNREACHABLE ? ROUTE_UNREACHABLE : ROUTE_PROHIBITED;
}

static void read_answers(const struct flow *flow)
{
    uint8_t quote[DATAGRAM_HEADER_BYTES];
    struct icmp_error error;
    for (int i = 0; i < READS_PER_TURN && icmp_errors_next(flow->fd, quote, sizeof quote, &error);
         i++) {
        struct datagram datagram;
        bool quoted = datagram_decode(quote, error.quoted, &datagram);
        if (error.kind == ICMP_KIND_OTHER || error.kind == ICMP_KIND_TOO_BIG ||
            (quoted && datagram.token != flow->token))
            continue;
        /* More than a second comes from a stepped clock. */
        nanos unread_for = clock_wall() - error.time;
        nanos arrived_at =
            clock_monotonic() - (unread_for > 0 && unread_for < SECOND ? unread_for : 0);
        route_search_answer(flow->search, quoted ? datagram.sequence : ROUTE_UNQUOTED,
                            address_as_ipv6(&error.from),
                            end_meant_by(&error, &flow->session->peer), arrived_at);
    }
}

static void probe_until(const struct flow *flow, nanos deadline)
{
    struct route_search *search = flow->search;
    struct pollfd errors = {.fd = flow->fd};
    while (clock_monotonic() < deadline) {
        for (int ttl = 0; (ttl = route_search_next(search, clock_monotonic()));)
            send_probe(flow, ttl);
        if (search->done ||
            session_poll(flow->session, &errors, 1, MIN(search->due, deadline)) == WAKE_OVER)
            return;
        read_answers(flow);
    }
}

void tracer_run(struct tracer *tracer, struct session *session, nanos deadline)
{
    struct flow flow = {.session = session, .search = &tracer->search};
    nanos now = clock_monotonic();
    union address source;
    if (open_flow(&flow, now + (deadline - now) / 3) && socket_local_address(flow.fd, &source)) {
        tracer->source_port = address_port(&source);
        probe_until(&flow, deadline);
    }
    close_fd(&flow.fd);
    if (tracer->search.end == ROUTE_OPEN)
        tracer->search.end = ROUTE_OUT_OF_TIME;
}
