/* sonde-check: the probes in turn, and a diagnosis. */
#pragma once

#include "probes/engine.h"

extern const struct engine engine_check;
