/* The data sockets of a test. Both ends make the same calls. The client opens each link and shows
 * the test's token; that goes on in the background of any wait, so TCP links, UDP links and the
 * idle RTT can share one round trip.
 *
 * Links are connected, non-blocking and marked with the TOS. The session closes them when the
 * engine returns. */
#pragma once

#include "session/session.h"

enum { LINKS_MAX = 260 }; /* 128 streams each way, and a few beside them */

enum link_kind { LINK_TCP, LINK_UDP, LINK_KINDS };

/* Sets socket options: in the client before connect, in the server after accept. */
typedef bool link_preparer(struct session *session, int fd, size_t index, void *context);

/* Starts links 0 to count - 1, once per kind and test; `prepare` may be NULL. The client writes a
 * preamble of PREAMBLE_BYTES to a TCP link, which the server has read by the time it is up. */
bool links_open(struct session *session, enum link_kind kind, size_t count, link_preparer *prepare,
                void *context);

/* Waits until they are all up, or fails with the cause, such as blocked UDP. The two ends can
 * return half a round trip apart, in either order. Messages stay queued. */
bool links_await(struct session *session, enum link_kind kind);

/* -1 until that link is up. */
int links_fd(const struct session *session, enum link_kind kind, size_t index);

/* Closes one link early. */
void links_close(struct session *session, enum link_kind kind, size_t index);

/* Says that UDP does not get through, and which port to open. Returns false. */
bool session_fail_udp_blocked(struct session *session);
