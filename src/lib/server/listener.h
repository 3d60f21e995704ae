/* A port of the server: a TCP and a UDP socket for each address family. */
#pragma once

#include "server/dialect.h"
#include "server/shortage.h"

enum { LISTENERS = 2 };

struct server;

struct listener {
    int tcp, udp;
    struct event *accepting, *receiving;
};

struct port {
    struct server *server;
    const struct dialect *dialect;
    int number; /* once it is open */
    struct listener listeners[LISTENERS];
    struct shortage shortage;
};

void port_init(struct port *port, struct server *server, const struct dialect *dialect);

/* 0 takes a free one. A family that this host lacks is left out, unless it was asked for. */
bool port_open(struct port *port, int number, struct failure *failure);
void port_close(struct port *port);

/* Accepts again after descriptors ran out. */
void port_resume(struct port *port);

/* A UDP socket on this port, connected to the datagram's sender; or -1 with errno set. */
int port_open_link(const struct port *port, const struct arrival *arrival);
