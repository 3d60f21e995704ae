/* The path's MTU, for any engine. */
#pragma once

#include "probes/mtu/rules.h"
#include "session/session.h"

enum { LARGEST_MTU = 65575 };

/* Searches the directions that the test measures, both at once. Both ends call it at the same
 * point of their exchange, and get the same results; messages that the peer sent before its own
 * call are passed over. It takes about one round trip if the path passes what the interface does,
 * two if a router names its limit, and five to ten behind a black hole.
 *
 * `link` is a UDP link that is up and serves nothing else, so open one more than the engine needs.
 * False only if the session is over: where the search gave up, `bytes` is 0. An engine can pass a
 * result to diagnose_black_hole. It acts as if neither interface passed more than `most` bytes. */
bool mtu_discover(struct session *session, size_t link, size_t most,
                  struct path_mtu found[DIRECTIONS]);

/* The same towards session->peer with no sonded there: by echo requests, or where those are not
 * allowed or not answered, by datagrams to a closed port. */
bool mtu_discover_alone(struct session *session, struct path_mtu *found);

/* Reads the peer's "mtu" message, which is the session's latest. False, with the session failed, if
 * it is bad. */
bool mtu_from_message(struct session *session, struct path_mtu *mtu);
