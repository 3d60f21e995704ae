/* Heartbeat datagrams that show each end that its peer is up. The control connection cannot: a
 * stream that overloads the path starves TCP for seconds. */
#pragma once

#include "session/session.h"

#define PULSE_PERIOD (100 * MILLISECOND)

void pulse_send(const struct session *session, int fd);

/* Reads what waits, and returns whether the peer's pulse was among it. */
bool pulse_receive(const struct session *session, int fd);
