/* Runs a route search towards the session's peer, with UDP probes that all belong to one flow. */
#pragma once

#include "probes/trace/estimate/search.h"
#include "session/session.h"

struct tracer {
    struct route_search search; /* started by the caller */
    int source_port;
};

/* Runs until the search is done, the monotonic deadline passes or the session is over. Messages
 * stay queued. The search has an end afterwards in any case. */
void tracer_run(struct tracer *tracer, struct session *session, nanos deadline);
