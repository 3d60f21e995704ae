#pragma once

#include "probes/rtt/pinger.h"
#include "probes/rtt/rtt.h"

/* Sends the requests to session->peer and records "rtt" and the directions. With no reply at all
 * it records nothing and returns false; `obstacle` then has what is known of the cause. */
bool rtt_measure(struct session *session, const struct rtt_options *options,
                 const struct ping_method *method, json_t *record, struct obstacle *obstacle);
