/* A route as a direction's figures, which is also how it travels from the server. */
#pragma once

#include "probes/trace/tracer.h"

void route_to_figures(const struct tracer *tracer, json_t *figures);

/* Copies what a peer sent, field by field. False, with the session failed, if any is bad. */
bool route_from_message(struct session *session, const json_t *message, json_t *figures);

/* Gives the hops of both directions the names that are found before the monotonic deadline. */
void route_add_names(struct session *session, json_t *record, nanos deadline);
