/* The server's port: a TCP and a UDP socket for each address family. */
#pragma once

#include "base/failure.h"
#include "net/address.h"

enum { LISTENERS = 2 };

struct server;

struct listener {
    int tcp, udp;
    struct event *accepting, *receiving;
};

void listeners_init(struct server *server);

/* Sets server->port. A family that this host lacks is left out, unless it was asked for. */
bool listeners_open(struct server *server, struct failure *failure);
void listeners_close(struct server *server);

/* Accepts again after descriptors ran out. */
void listeners_resume(struct server *server);

/* A socket bound to the server's port; -1 with errno set. */
int listener_socket(const union address *address, int type);
