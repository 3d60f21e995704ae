/* Round trips of TCP's SYN, which an open port and a closed one both answer. */
#include "probes/rtt/pinger.h"

#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>

/* The latest request that used this place in `fds`. */
static size_t request_at(const struct pinger *pinger, size_t place)
{
    return place + (pinger->trips.sent - 1 - place) / PINGER_FDS * PINGER_FDS;
}

static nanos age_of(const struct pinger *pinger, size_t request)
{
    return clock_monotonic() - pinger->requests[request].monotonic;
}

static nanos life(const struct pinger *pinger)
{
    return pinger->trips.received ? pinger->trips.shortest + HANDSHAKE_SPREAD
                                  : FIRST_REPLY_PATIENCE;
}

/* On a long path the places run out, and the next request waits for one. */
static nanos ready_at(const struct pinger *pinger)
{
    size_t next = pinger->trips.sent;
    bool is_taken = next >= PINGER_FDS && pinger->fds[next % PINGER_FDS].fd >= 0;
    return is_taken ? pinger->requests[next - PINGER_FDS].monotonic + life(pinger) : -NEVER;
}

static void finish(struct pinger *pinger, size_t request, int error)
{
    int *fd = &pinger->fds[request % PINGER_FDS].fd;
    /* The kernel times a handshake that succeeds, but not one that is refused. With TCP
     * timestamps it times the SYN that was answered, which shows a repeated one. */
    nanos kernel_rtt = error ? 0 : socket_rtt(*fd);
    nanos age = age_of(pinger, request);
    if (error && error != ECONNREFUSED) {
        pinger->obstacle = obstacle_of_connection(*fd, error);
    } else if (!kernel_rtt || age < kernel_rtt + HANDSHAKE_SPREAD) {
        pinger->user_timestamped |= !kernel_rtt;
        round_trips_add_handshake(&pinger->trips, request, kernel_rtt ? kernel_rtt : age);
    }
    close_fd(fd);
}

static void send_syn(struct pinger *pinger, size_t request)
{
    struct session *session = pinger->session;
    struct pollfd *place = &pinger->fds[request % PINGER_FDS];
    close_fd(&place->fd);
    int fd = socket_open(&session->peer, SOCK_STREAM, 0, &session->origin, &session->failure);
    if (fd < 0)
        return;
    *place = (struct pollfd){.fd = fd, .events = POLLOUT};
    pinger->fd_count = MIN(request + 1, PINGER_FDS);
    /* Closing with a reset leaves no state at either end. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    icmp_errors_ask(fd);
    pinger->requests[request].monotonic = clock_monotonic();
    if (connect(fd, &session->peer.any, address_length(&session->peer)) && errno != EINPROGRESS)
        finish(pinger, request, errno);
}

static void collect(struct pinger *pinger)
{
    for (size_t i = 0; i < pinger->fd_count; i++) {
        struct pollfd *place = &pinger->fds[i];
        if (place->fd < 0)
            continue;
        size_t request = request_at(pinger, i);
        if (place->revents) {
            int error = socket_get(place->fd, SOL_SOCKET, SO_ERROR);
            /* A server may accept and hang up before we look. */
            finish(pinger, request, error == ECONNRESET || error == EPIPE ? 0 : error);
        } else if (pinger->trips.received && age_of(pinger, request) >= life(pinger)) {
            close_fd(&place->fd);
        }
    }
}

const struct ping_method ping_tcp = {
    .name = "tcp", .send = send_syn, .collect = collect, .ready_at = ready_at};
