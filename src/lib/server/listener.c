#include "server/listener.h"

#include "base/debug.h"
#include "net/receive.h"
#include "net/thread.h"
#include "server/connection.h"

#include <errno.h>
#include <string.h>

enum {
    ACCEPTS_PER_TURN = 64,
    DATAGRAMS_PER_TURN = 64,
    FREE_PORT_TRIES = 20,
    UDP_BUFFER_BYTES = 1 << 20
};

void port_init(struct port *port, struct server *server, const struct dialect *dialect)
{
    *port = (struct port){.server = server, .dialect = dialect, .shortage.spare = -1};
    for (size_t i = 0; i < LISTENERS; i++)
        port->listeners[i] = (struct listener){.udp = -1};
}

static void drop_last_class(struct listener *listener)
{
    struct event *event = listener->accepting[--listener->classes];
    int fd = event_get_fd(event);
    event_free(event);
    close_fd(&fd);
}

void port_close(struct port *port)
{
    for (struct listener *each = port->listeners; each != port->listeners + LISTENERS; each++) {
        while (each->classes > 0)
            drop_last_class(each);
        if (each->receiving)
            event_free(each->receiving);
        close_fd(&each->udp);
        each->receiving = NULL;
    }
    close_fd(&port->shortage.spare);
}

void port_resume(struct port *port)
{
    for (size_t i = 0; i < LISTENERS; i++)
        for (size_t k = 0; k < port->listeners[i].classes; k++)
            event_add(port->listeners[i].accepting[k], NULL);
}

/* The connection stays in the backlog, and would spin the loop until a descriptor is free. */
static void pause_accepting(struct port *port, int fd)
{
    for (size_t i = 0; i < LISTENERS; i++)
        for (size_t k = 0; k < port->listeners[i].classes; k++)
            if (event_get_fd(port->listeners[i].accepting[k]) == fd)
                event_del(port->listeners[i].accepting[k]);
    server_need_tick(port->server);
}

static void on_connection(evutil_socket_t listening, short events, void *argument)
{
    (void)events;
    struct port *port = argument;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        union address peer;
        socklen_t length = sizeof peer;
        int fd = accept4(listening, &peer.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EAGAIN || errno == ECONNABORTED)
                return;
            /* The kernel looks for a descriptor first, so nobody need be waiting. */
            if (i == 0)
                shortage_meet(port, listening, errno);
            pause_accepting(port, listening);
            return;
        }
        port->shortage.since = 0;
        shortage_prepare(&port->shortage);
        connection_open(port, fd, &peer);
    }
}

static void on_datagram(evutil_socket_t fd, short events, void *argument)
{
    (void)events;
    struct port *port = argument;
    uint8_t bytes[DATAGRAM_PEEK_BYTES];
    struct arrival arrival;
    for (int i = 0; i < DATAGRAMS_PER_TURN && receive_datagram(fd, bytes, sizeof bytes, &arrival);
         i++)
        port->dialect->take_datagram(port, fd, bytes, &arrival);
}

/* -1 with errno set. */
static int listener_socket(const union address *address, int type, bool shares)
{
    int fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (!address_is_ipv4(address))
        socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    /* Tests' own UDP sockets share the port; unlike SO_REUSEADDR, this keeps other users out.
     * The first TCP socket binds without it, so that a second server fails. */
    socket_set(fd, SOL_SOCKET, SO_REUSEPORT, shares);
    socket_set(fd, SOL_SOCKET, SO_REUSEADDR, type == SOCK_STREAM);
    if (bind(fd, &address->any, address_length(address)) != 0)
        close_fd(&fd);
    return fd;
}

int port_open_link(const struct port *port, const struct arrival *arrival)
{
    union address local = arrival->to;
    address_set_port(&local, port->number);
    int fd = listener_socket(&local, SOCK_DGRAM, true);
    if (fd >= 0 && connect(fd, &arrival->from.any, address_length(&arrival->from)) != 0)
        close_fd(&fd);
    return fd;
}

static struct event *watch(struct port *port, int fd, event_callback_fn callback)
{
    struct event *event = event_new(port->server->base, fd, EV_READ | EV_PERSIST, callback, port);
    if (event && event_add(event, NULL) != 0) {
        event_free(event);
        return NULL;
    }
    return event;
}

/* Fills in the port of `address` if that is 0. False with errno set. */
static bool add_class(struct port *port, struct listener *listener, union address *address,
                      int dscp)
{
    int fd = listener_socket(address, SOCK_STREAM, listener->classes > 0);
    bool listens = fd >= 0 && socket_set_tos(fd, dscp << DSCP_SHIFT) &&
                   listen(fd, SOMAXCONN) == 0 && socket_local_address(fd, address);
    struct event *event = listens ? watch(port, fd, on_connection) : NULL;
    if (!event) {
        close_fd(&fd);
        return false;
    }
    listener->dscps[listener->classes] = (uint8_t)dscp;
    listener->accepting[listener->classes++] = event;
    return true;
}

static bool reflect_class(struct port *port, struct listener *listener, int dscp)
{
    int first = event_get_fd(listener->accepting[0]);
    union address address;
    if (!socket_local_address(first, &address) || !socket_set(first, SOL_SOCKET, SO_REUSEPORT, 1) ||
        !add_class(port, listener, &address, dscp))
        return false;
    if (class_steering_attach(first, listener->dscps, listener->classes))
        return true;
    drop_last_class(listener);
    return false;
}

void port_reflect_class(struct port *port, int like, int tos)
{
    int family = socket_get(like, SOL_SOCKET, SO_DOMAIN);
    int dscp = tos >> DSCP_SHIFT;
    for (struct listener *each = port->listeners; each != port->listeners + LISTENERS; each++)
        if (each->classes > 0 && !memchr(each->dscps, dscp, each->classes) &&
            socket_get(each->udp, SOL_SOCKET, SO_DOMAIN) == family &&
            !reflect_class(port, each, dscp))
            DEBUG_DECISION("server: SYNs of DSCP %d get unmarked answers: %m", dscp);
}

/* Returns 0 or an errno. */
static int open_listener(struct port *port, struct listener *listener, union address address)
{
    address_set_port(&address, port->number);
    if (!add_class(port, listener, &address, 0))
        return errno;
    port->number = address_port(&address);
    listener->udp = listener_socket(&address, SOCK_DGRAM, true);
    if (listener->udp < 0)
        return errno;
    receive_ask_timestamps(listener->udp);
    receive_ask_destination(listener->udp);
    socket_set(listener->udp, SOL_SOCKET, SO_RCVBUF, UDP_BUFFER_BYTES);
    listener->receiving = watch(port, listener->udp, on_datagram);
    return listener->receiving ? 0 : ENOMEM;
}

static int open_all(struct port *port, int number)
{
    const struct server_config *config = server_config(port->server);
    port->number = number;
    union address address;
    const char *only = config->bind ? config->bind : config->ipv6 ? "::" : "0.0.0.0";
    address_parse(only, &address);
    int error = open_listener(port, &port->listeners[0], address);
    if (error || config->bind || config->ipv4 || config->ipv6)
        return error;
    address_parse("::", &address);
    error = open_listener(port, &port->listeners[1], address);
    return error == EAFNOSUPPORT || error == EADDRNOTAVAIL ? 0 : error;
}

bool port_open(struct port *port, int number, struct failure *failure)
{
    const struct server_config *config = server_config(port->server);
    int error = open_all(port, number);
    /* The port that the kernel picked for one socket can be taken for the other three. */
    for (int i = 0; error == EADDRINUSE && number == 0 && i < FREE_PORT_TRIES; i++) {
        port_close(port);
        error = open_all(port, number);
    }
    shortage_prepare(&port->shortage);
    union address address;
    if (error == EINVAL && config->bind && address_parse(config->bind, &address) &&
        address_lacks_zone(&address))
        return failure_set(failure, CAUSE_LOCAL, "cannot listen on %s: " ZONE_ADVICE, config->bind);
    errno = error;
    return !error ||
           failure_set_errno(failure, "cannot listen on %s%sport %d",
                             config->bind ? config->bind : "", config->bind ? " " : "", number);
}
