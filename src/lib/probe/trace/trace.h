/* sonde-trace: the routers on the way. */
#pragma once

#include "probe/engine.h"

extern const struct engine engine_trace;
