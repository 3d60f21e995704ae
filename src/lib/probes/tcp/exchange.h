/* A TCP test between Sonde's two ends, which run the same loop. See docs/protocol.md. */
#pragma once

#include "probes/tcp/options.h"
#include "session/session.h"

/* The server passes no record. */
void tcp_exchange(struct session *session, const struct tcp_options *options, json_t *record);
