/* Capacity and available bandwidth. The client runs the plan for either direction, so it holds
 * whatever was measured if the test breaks off; the server only sends or collects what it is told.
 */
#pragma once

#include "probes/engine.h"

enum { ABW_JUMBO_PACKET = 9000 };

struct abw_options {
    int64_t pairs, budget, length; /* 0 if not given */
    nanos time;
    bool trains;
    const char *save, *replay;
};

/* The IP size of the packets, if the path passes them. */
size_t abw_packet_size(const struct abw_options *options, size_t overhead);

/* The most bytes that the options entitle a client to, in one direction. The default budget depends
 * on the capacity, which only the client learns; the server's quotas count whatever it takes. */
size_t abw_allowance(const struct abw_options *options);

void abw_run(struct session *session, const void *options, json_t *record);
void abw_serve(struct session *session, const void *options);

extern const struct engine engine_abw;
