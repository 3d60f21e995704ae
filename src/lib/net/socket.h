/* Sockets as every probe needs them: non-blocking and close-on-exec. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"
#include "net/address.h"

#include <linux/sock_diag.h>

/* Where a client's sockets start from, and how their packets are marked. */
struct origin {
    union address address; /* family AF_UNSPEC: the kernel chooses */
    const char *device;    /* or NULL */
    int tos;
};

/* An unconnected socket for reaching `peer`; -1 after a failure. */
int socket_open(const union address *peer, int type, int protocol, const struct origin *origin,
                struct failure *failure);

bool socket_set(int fd, int level, int name, int value);

/* -1 if it cannot be read. */
int socket_get(int fd, int level, int name);

/* One of SK_MEMINFO_*. Drops count buffers, which are datagrams unless the socket coalesces. */
uint32_t socket_memory(int fd, size_t figure);

/* Sets whichever of the two options suits the socket's family. */
bool socket_set_ip(int fd, int ipv4_name, int ipv6_name, int value);

bool socket_set_tos(int fd, int tos);
bool socket_local_address(int fd, union address *address);

/* Drops up to `most` bytes of a TCP stream without copying or waiting. Returns as recv does. */
ssize_t socket_discard(int fd, size_t most);

/* The kernel's smoothed RTT of a TCP connection; 0 if it has none. */
nanos socket_rtt(int fd);

/* Since a TCP connection last had data or an acknowledgement; 0 if it cannot be read. */
nanos socket_silent_for(int fd);
