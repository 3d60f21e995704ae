/* Reaching the target, for a client. */
#pragma once

#include "net/lookup.h"
#include "session/session.h"

/* The target's addresses, with its port or else `default_port`. Sets peer_name and the record's
 * "target". */
bool session_resolve(struct session *session, int default_port, struct addresses *addresses,
                     json_t *record);

/* Resolves the target and tries its addresses in turn, all within the silence deadline. Returns
 * the connected TCP socket, with the session's addresses and RTT and the record's addresses set;
 * or -1. Its segments are small, so that it survives an MTU black hole. */
int session_dial(struct session *session, int default_port, json_t *record);

void record_set_addresses(json_t *record, const union address *source, const union address *target);
