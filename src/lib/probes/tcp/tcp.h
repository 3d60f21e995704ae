/* sonde-tcp: achievable TCP throughput, with delay under load. */
#pragma once

#include "probes/engine.h"

extern const struct engine engine_tcp;
