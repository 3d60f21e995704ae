/* A TCP test between Sonde's two ends, which run the same loop. See docs/protocol.md. */
#pragma once

#include "probes/tcp/options.h"
#include "session/session.h"

/* `options` is a struct tcp_options. The server passes no record. */
void tcp_exchange(struct session *session, const void *options, json_t *record);
