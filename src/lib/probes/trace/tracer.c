#include "probes/trace/tracer.h"

#include "net/clock.h"
#include "net/echo_socket.h"
#include "net/receive.h"
#include "net/thread.h"

/* Above the ports that Linux hands out by itself. */
enum { FIRST_SOURCE_PORT = 61000, SOURCE_PORTS = 4096 };

int tracer_usual_port(const struct tracer *tracer, unsigned offset)
{
    struct in6_addr address = address_as_ipv6(&tracer->session->peer);
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof address.s6_addr; i++)
        hash = hash * 251 + address.s6_addr[i];
    /* Stored routes are compared by this port, and each method may take a way of its own. */
    hash += (unsigned)tracer->tcp_port + (tracer->method == &trace_by_icmp);
    return FIRST_SOURCE_PORT + (int)((hash + offset) % SOURCE_PORTS);
}

int tracer_socket(struct tracer *tracer, int type)
{
    struct session *session = tracer->session;
    struct origin origin = {.device = session->origin.device, .tos = session->origin.tos};
    int fd = type == SOCK_RAW
                 ? echo_socket_open(&session->peer, &origin, session->local_name, &session->failure)
                 : socket_open(&session->peer, type, 0, &origin, &session->failure);
    if (fd < 0)
        return -1;
    icmp_errors_ask(fd);
    receive_ask_timestamps(fd);
    /* The kernel would draw a new label for each socket, and load balancers read it. */
    if (!address_is_ipv4(&session->peer))
        socket_set(fd, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, 0);
    return fd;
}

bool tracer_bind(const struct tracer *tracer, int fd, int port)
{
    union address source = tracer->session->local;
    address_set_port(&source, port);
    return bind(fd, &source.any, address_length(&source)) == 0;
}

static nanos arrival(nanos wall_time)
{
    /* More than a second comes from a stepped clock. */
    nanos unread_for = clock_wall() - wall_time;
    return clock_monotonic() - (unread_for > 0 && unread_for < SECOND ? unread_for : 0);
}

void tracer_take_reply(struct tracer *tracer, uint64_t number, nanos time)
{
    route_search_answer(&tracer->search, number, address_as_ipv6(&tracer->session->peer),
                        ROUTE_REACHED, arrival(time));
}

static enum route_end end_meant_by(const struct icmp_error *error, const union address *target)
{
    if (error->kind == ICMP_KIND_EXPIRED)
        return ROUTE_OPEN;
    if (error->kind == ICMP_KIND_TOO_BIG)
        return ROUTE_TOO_BIG;
    if (address_same_host(&error->from, target))
        return ROUTE_REACHED;
    return error->kind == ICMP_KIND_UNREACHABLE ? ROUTE_UNREACHABLE : ROUTE_PROHIBITED;
}

void tracer_take_error(struct tracer *tracer, uint64_t number, const struct icmp_error *error)
{
    if (error->kind != ICMP_KIND_OTHER && error->from.any.sa_family != AF_UNSPEC)
        route_search_answer(&tracer->search, number, address_as_ipv6(&error->from),
                            end_meant_by(error, &tracer->session->peer), arrival(error->time));
}

static void probe_until(struct tracer *tracer, nanos deadline)
{
    struct route_search *search = &tracer->search;
    struct pollfd answers = {.fd = tracer->fd, .events = POLLIN};
    for (;;) {
        nanos wake = tracer->method->collect(tracer);
        if (clock_monotonic() >= deadline)
            return;
        int ttl = route_search_next(search, clock_monotonic());
        if (ttl)
            tracer->method->send(tracer, ttl);
        wake = MIN(MIN(wake, search->due), deadline);
        if (search->done || has_failed(&tracer->session->failure) ||
            session_poll(tracer->session, &answers, 1, wake) == WAKE_OVER)
            return;
    }
}

void tracer_run(struct tracer *tracer, nanos deadline)
{
    for (size_t i = 0; i < TRACER_SYNS; i++)
        tracer->syns[i].fd = -1;
    if (tracer->method->open(tracer, deadline))
        probe_until(tracer, deadline);
    route_search_stop(&tracer->search, clock_monotonic());
    for (size_t i = 0; i < TRACER_SYNS; i++)
        close_fd(&tracer->syns[i].fd);
    close_fd(&tracer->fd);
}
