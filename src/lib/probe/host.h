/* sonde-host: one host's settings, or both ends', held against a rate and an RTT. */
#pragma once

#include "probe/engine.h"

extern const struct engine engine_host;
