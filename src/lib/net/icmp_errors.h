/* What routers and hosts say about a socket's packets, from its error queue. It needs no root. */
#pragma once

#include "net/socket.h"

/* By convention nothing listens here, so a host answers "port unreachable". */
enum { CLOSED_UDP_PORT = 33434 };

/* After a burst of six, Linux sends one address no more than one error in this time. */
#define ICMP_ERROR_RATION SECOND

enum icmp_kind {
    ICMP_KIND_TOO_BIG,
    ICMP_KIND_EXPIRED,
    ICMP_KIND_PORT_CLOSED,
    ICMP_KIND_PROHIBITED,
    ICMP_KIND_UNREACHABLE,
    ICMP_KIND_OTHER,
};

struct icmp_error {
    enum icmp_kind kind;
    union address from; /* family AF_UNSPEC: this host refused to send */
    int port;           /* to which the packet was sent */
    size_t mtu;         /* for ICMP_KIND_TOO_BIG */
    size_t quoted;      /* bytes of the payload that came back; some routers quote none */
    nanos time;         /* on the wall clock; the kernel's after receive_ask_timestamps */
};

/* The socket then polls as POLLERR while an error waits. */
void icmp_errors_ask(int fd);

/* Stops that, and drops what waits. An open TCP connection would take any error as its end. */
void icmp_errors_stop(int fd);

/* What a message from the error queue says. Its kind is ICMP_KIND_OTHER if it is a timestamp. */
struct icmp_error icmp_error_read(struct msghdr *message);

/* Takes one without blocking, with the start of the payload that caused it. */
bool icmp_errors_next(int fd, void *quote, size_t size, struct icmp_error *error);

/* Clears those that wait, or a good many of them. */
void icmp_errors_discard(int fd);

/* send(), which an error that waits would otherwise fail once. */
bool send_despite_icmp(int fd, const void *bytes, size_t length);

/* The same for sendto(). `to` may be NULL. */
bool send_to_despite_icmp(int fd, const void *bytes, size_t length, const union address *to);

/* Sends with DF set up to the interface's MTU, whatever this host believes of the path. */
void icmp_errors_ignore_path_mtu(int fd);

/* The MTU of the interface that leads to `peer`, as far as IP can use it; 0 after a failure.
 * Nothing is sent. */
size_t interface_mtu_towards(const union address *peer, const struct origin *origin,
                             struct failure *failure);
