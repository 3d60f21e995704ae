#pragma once

#include "session/session.h"

/* Either end of a UDP test. The server has no record. */
void udp_exchange(struct session *session, const void *options, json_t *record);
