/* A port of the server: a TCP and a UDP socket for each address family. */
#pragma once

#include "net/class_steering.h"
#include "server/dialect.h"
#include "server/shortage.h"

enum { LISTENERS = 2 };

struct server;

struct listener {
    int udp;
    struct event *receiving;

    /* A TCP socket for each class that tests have used; the first is unmarked. */
    size_t classes;
    uint8_t dscps[DSCP_VALUES];
    struct event *accepting[DSCP_VALUES]; /* each owns its socket */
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

/* From now on a SYN in this class is answered in it, in the family of the socket `like`. Where the
 * kernel cannot, the answer stays unmarked. */
void port_reflect_class(struct port *port, int like, int tos);

/* Accepts again after descriptors ran out. */
void port_resume(struct port *port);

/* A UDP socket on this port, connected to the datagram's sender; or -1 with errno set. */
int port_open_link(const struct port *port, const struct arrival *arrival);
