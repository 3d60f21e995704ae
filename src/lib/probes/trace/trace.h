/* sonde-trace: the routers on the way. */
#pragma once

#include "probes/engine.h"

extern const struct engine engine_trace;
