/* sonde-host: one host's settings, or both ends', held against a rate and an RTT. */
#pragma once

#include "probes/engine.h"

extern const struct engine engine_host;

/* A new object with the keys of the server's message that are known here, and of the right kind. */
json_t *host_from_message(const json_t *sent);
