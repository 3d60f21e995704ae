/* Round trips of small datagrams, for the client. The server's listener answers them during any
 * test, so they need no link and no code in the engine's far half. */
#pragma once

#include "session/session.h"

enum { ECHO_WINDOW = 1024 }; /* a reply this many requests late counts as lost */

struct echo {
    int fd; /* poll it for POLLIN */
    uint64_t token;
    uint64_t sent, answered;
    nanos sent_at[ECHO_WINDOW]; /* monotonic; 0 once answered */
};

struct echo_reply {
    uint64_t sequence;  /* from 0 */
    uint64_t reflected; /* requests of this whole test that the server had seen, this one too */
    nanos sent_at;      /* monotonic */
    nanos rtt;          /* without the time that it spent in the server */
};

bool echo_open(struct echo *echo, struct session *session);
void echo_close(struct echo *echo);
void echo_send(struct echo *echo);

/* Takes one reply without blocking; duplicates and strays are passed over. */
bool echo_receive(struct echo *echo, struct echo_reply *reply);

enum udp_need { UDP_OPTIONAL, UDP_REQUIRED };

/* Fills in the record's "rtt" and session->rtt from a few echoes, in about one round trip.
 * Returns whether any came back. If none did, UDP_REQUIRED keeps trying and then fails the
 * session; UDP_OPTIONAL records the control connection's least RTT and does not fail it. */
bool session_measure_idle_rtt(struct session *session, enum udp_need need, json_t *record);
