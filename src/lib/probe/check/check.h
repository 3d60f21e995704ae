/* sonde-check: the probes in turn, and a diagnosis. */
#pragma once

#include "probe/engine.h"

extern const struct engine engine_check;
