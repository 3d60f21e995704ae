/* The ways of making a far end answer, behind one interface. */
#pragma once

#include "net/obstacle.h"
#include "probes/rtt/estimate/round_trips.h"
#include "session/session.h"

/* While no round trip is known. Satellites and bloated queues take seconds. */
#define FIRST_REPLY_PATIENCE (5 * SECOND)

/* On a short path it keeps the connections that are open at once within one wait. */
#define HANDSHAKE_LEAST_GAP (4 * MILLISECOND)
enum { PINGER_FDS = 256 };

struct request_times {
    nanos monotonic, wall; /* just before it was sent */
    nanos timestamp;       /* the kernel's, on the wall clock; 0 if none came */
};

struct pinger {
    struct session *session; /* its peer is the target */
    const struct ping_method *method;
    struct round_trips trips;
    struct request_times *requests;
    struct pollfd fds[PINGER_FDS]; /* the owner waits for them, and closes those that are not -1 */
    size_t fd_count;
    struct obstacle obstacle; /* the latest */
    bool send_failed;      /* so the numbers of transmit timestamps no longer match the requests */
    bool user_timestamped; /* some time was not the kernel's */
};

struct ping_method {
    const char *name;
    bool (*open)(struct pinger *pinger); /* optional */
    void (*send)(struct pinger *pinger, size_t request);
    void (*collect)(struct pinger *pinger);         /* after each wait */
    nanos (*ready_at)(const struct pinger *pinger); /* optional: for the next request */
    const struct dialect *dialect;                  /* for those that send datagrams */
};

extern const struct ping_method ping_sonded, ping_stamp, ping_icmp, ping_tcp;
