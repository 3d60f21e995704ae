/* For probes that use a sonded where there is one, and otherwise do what they can alone. */
#pragma once

#include "probes/job.h"

/* session_connect that waits only a few seconds for a port that does not answer. */
bool connect_to_optional_server(const struct job *job, struct session *session, json_t *record);

/* Whether the session failed only because no sonded is there. If so it is disconnected and can be
 * used again, and the record has the finding "no-sonded", which ends with `consequence`. */
bool recover_from_absent_server(struct session *session, json_t *record, const char *consequence);

/* Makes the target's first address that this host has a route to the session's peer, and sets the
 * session's and the record's addresses. Nothing is sent. */
bool choose_bare_target(struct session *session, json_t *record);
