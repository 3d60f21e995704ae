/* The web server that has the file, and other probes aimed at it. */
#pragma once

#include "probes/job.h"
#include "web/url.h"

struct site {
    const struct job *job;
    struct session *session;
    struct settings settings; /* the session's, from site_find until site_leave */
    struct url url;           /* after any redirects */
};

/* Follows redirects until a server offers the file, and makes that the session's peer and the
 * record's target. Call site_leave even after a failure. */
bool site_find(struct site *site, const struct url *url, json_t *record);
void site_leave(struct site *site);

/* Each returns its probe's own record, which the caller owns. They keep to the one address that
 * site_find reached, and fail the session only if it was cancelled or timed out. */
json_t *site_time_handshakes(struct site *site);
json_t *site_trace(struct site *site, bool with_names);
