/* A route as a direction's figures, which is also how it travels from the server. */
#pragma once

#include "probes/trace/tracer.h"

/* Leaves the hops' round trips in another order. */
void route_to_figures(struct tracer *tracer, json_t *figures);

/* Copies what a peer sent, field by field. False, with the session failed, if any is bad. */
bool route_from_message(struct session *session, const json_t *message, json_t *figures);

/* Adds the finding "routing-loop" for each direction whose route ends in one. */
void route_add_findings(json_t *record);

/* Gives the hops of both directions the names that are found before the monotonic deadline. */
void route_add_names(struct session *session, json_t *record, nanos deadline);
