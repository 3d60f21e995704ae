/* Runs an MTU search on a connected socket. */
#pragma once

#include "probes/mtu/estimate/search.h"
#include "probes/mtu/rules.h"
#include "session/session.h"

/* What answers the probes. */
enum responder {
    RESPONDER_PEER,        /* the other end's prober, on a UDP link */
    RESPONDER_ECHO,        /* any host, on a ping socket */
    RESPONDER_CLOSED_PORT, /* any host, with "port unreachable" */
};

struct prober {
    struct session *session;
    int fd;
    enum responder responder;
    struct mtu_search search;
    union address router; /* that named search.reported */
    bool numbers_ports;   /* the host quotes only the UDP header; `fd` is then unconnected */
    uint8_t packet[];
};

/* Borrows `fd`, and tries no packet larger than `most`. For free(); NULL after a failure. */
struct prober *prober_new(struct session *session, int fd, enum responder responder, size_t most);

/* Sends the probes that are due. Returns whether the search goes on, at search.due. */
bool prober_send(struct prober *prober);

/* Takes answers and errors without blocking, and answers the peer's probes. */
void prober_read(struct prober *prober);

struct path_mtu prober_result(const struct prober *prober);
