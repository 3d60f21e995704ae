/* Probes by TCP SYN. Each is a connection attempt with a socket and a source port of its own, and
 * since Linux 5.8 the ICMP error that ends it is on that socket's error queue. */
#include "probes/trace/tracer.h"

#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <sys/epoll.h>

/* The kernel repeats a SYN after a second, and the answer to that would pass for a slow one. */
#define SYN_LIFE (950 * MILLISECOND)

static bool open_tcp(struct tracer *tracer, nanos deadline)
{
    (void)deadline;
    tracer->source_port = tracer_usual_port(tracer, 0);
    tracer->fd = epoll_create1(EPOLL_CLOEXEC);
    return tracer->fd >= 0 ||
           failure_set_errno(&tracer->session->failure, "cannot start the trace");
}

/* A free place, or else the oldest. */
static size_t choose_place(const struct tracer *tracer)
{
    size_t oldest = 0;
    for (size_t i = 0; i < TRACER_SYNS; i++) {
        if (tracer->syns[i].fd < 0)
            return i;
        if (tracer->syns[i].number < tracer->syns[oldest].number)
            oldest = i;
    }
    return oldest;
}

static void conclude(struct tracer *tracer, size_t place, int outcome)
{
    size_t number = tracer->syns[place].number;
    struct icmp_error error;
    if (icmp_errors_next(tracer->syns[place].fd, NULL, 0, &error))
        tracer_take_error(tracer, number, &error);
    /* A server may accept and hang up before we look. */
    else if (outcome == 0 || outcome == ECONNREFUSED || outcome == ECONNRESET || outcome == EPIPE)
        tracer_take_reply(tracer, number, clock_wall());
    close_fd(&tracer->syns[place].fd);
}

static void send_syn(struct tracer *tracer, int ttl)
{
    struct session *session = tracer->session;
    size_t place = choose_place(tracer);
    close_fd(&tracer->syns[place].fd);
    int fd = tracer->syns[place].fd = tracer_socket(tracer, SOCK_STREAM);
    if (fd < 0)
        return;
    size_t number = tracer->syns[place].number = tracer->search.sent - 1;
    const struct route_probe *probe = &tracer->search.probes[number];
    int port = tracer_usual_port(tracer, probe->hop + (unsigned)probe->attempt * ROUTE_MOST_HOPS);
    if (!tracer_bind(tracer, fd, port) && !tracer_bind(tracer, fd, 0)) {
        failure_set_errno(&session->failure, "cannot send from %s",
                          address_text(&session->local).text);
        return;
    }
    socket_set_ip(fd, IP_TTL, IPV6_UNICAST_HOPS, ttl);
    /* Closing with a reset leaves no state at either end. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    union address target = session->peer;
    address_set_port(&target, tracer->tcp_port);
    struct epoll_event event = {.events = EPOLLOUT, .data.u64 = place};
    if (connect(fd, &target.any, address_length(&target)) != 0 && errno != EINPROGRESS)
        conclude(tracer, place, errno);
    else if (epoll_ctl(tracer->fd, EPOLL_CTL_ADD, fd, &event) != 0)
        failure_set_errno(&session->failure, "cannot wait for a probe's answer");
}

/* Until something has answered, the path may be of any length. */
static nanos close_overdue(struct tracer *tracer)
{
    const struct route_search *search = &tracer->search;
    nanos life = MAX(MAX(SYN_LIFE, search->plan.patience), route_search_wait(search));
    nanos now = clock_monotonic();
    nanos next = NEVER;
    for (size_t i = 0; i < TRACER_SYNS && search->length > 0; i++) {
        nanos end = search->probes[tracer->syns[i].number].sent_at + life;
        if (end <= now)
            close_fd(&tracer->syns[i].fd);
        else if (tracer->syns[i].fd >= 0)
            next = MIN(next, end);
    }
    return next;
}

static nanos collect_tcp(struct tracer *tracer)
{
    struct epoll_event event;
    while (epoll_wait(tracer->fd, &event, 1, 0) == 1) {
        int fd = tracer->syns[event.data.u64].fd;
        int outcome = socket_get(fd, SOL_SOCKET, SO_ERROR);
        conclude(tracer, (size_t)event.data.u64,
                 outcome || event.events & EPOLLOUT ? outcome : EAGAIN);
    }
    return close_overdue(tracer);
}

const struct trace_method trace_by_tcp = {open_tcp, send_syn, collect_tcp};
