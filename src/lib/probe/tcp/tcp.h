/* sonde-tcp: achievable TCP throughput, with delay under load. */
#pragma once

#include "probe/engine.h"

extern const struct engine engine_tcp;
