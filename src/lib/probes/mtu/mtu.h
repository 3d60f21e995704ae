/* sonde-mtu: the largest packet that crosses the path. */
#pragma once

#include "probes/engine.h"

extern const struct engine engine_mtu;
