/* Datagrams with the time of their arrival. */
#pragma once

#include "base/nanos.h"
#include "net/address.h"

#include <sys/types.h>

enum timestamp_source { TIMESTAMP_USER, TIMESTAMP_KERNEL, TIMESTAMP_HARDWARE };

/* As the record spells it. */
const char *timestamp_source_name(enum timestamp_source source);

struct arrival {
    nanos time; /* on the wall clock */
    enum timestamp_source source;
    size_t length;  /* of the whole datagram, even if the buffer was shorter */
    size_t segment; /* of each of the datagrams that UDP_GRO put together; else 0 */
    int tos;        /* or traffic class, on a socket with IP_RECVTOS or IPV6_RECVTCLASS */
    int ttl;        /* only after receive_ask_ttl */
    union address from;
    union address to; /* without a port, and only after receive_ask_destination */
};

/* Asks for kernel receive timestamps (SO_TIMESTAMPNS, which leaves SO_TIMESTAMPING free for
 * transmit timestamps). They switch on a moment later. */
void receive_ask_timestamps(int fd);
void receive_ask_destination(int fd);
void receive_ask_ttl(int fd);

/* Reads one datagram without blocking, passing over errors that ICMP left on the socket. False if
 * none waits. */
bool receive_datagram(int fd, void *buffer, size_t size, struct arrival *arrival);

/* Answers on an unconnected socket, from the address that was contacted. */
bool send_reply(int fd, const void *bytes, size_t length, const struct arrival *arrival, int tos);
