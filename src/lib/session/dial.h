/* Reaching the target, for a client. */
#pragma once

#include "net/lookup.h"
#include "session/links.h"

/* The target's addresses, with its port or else `default_port`. Sets peer_name and the record's
 * "target". */
bool session_resolve(struct session *session, int default_port, struct addresses *addresses,
                     json_t *record);

/* Resolves the target and tries its addresses in turn, all within the silence deadline. Returns
 * the control connection, with the session's addresses and RTT and the record's addresses set;
 * or NULL. Its segments are small, so that it survives an MTU black hole. */
struct control *session_dial(struct session *session, int default_port, json_t *record);

/* A socket that is given to `prepare` before it connects. */
struct dialing {
    int type;
    link_preparer *prepare;
    void *context;
    size_t index;
};

/* As session_dial, for a server that has no control connection. Returns the socket, or -1. */
int session_dial_stream(struct session *session, int default_port, const struct dialing *dialing,
                        json_t *record);

/* One more socket to the address that was reached; or -1. */
int session_dial_again(struct session *session, const struct dialing *dialing);

/* Takes the idle RTT from what a TCP connection has seen so far. */
void session_take_tcp_rtt(struct session *session, int fd, json_t *record);

void record_set_addresses(json_t *record, const union address *source, const union address *target);
