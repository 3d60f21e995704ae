/* sonde-abw's run across a simulated network. */
#pragma once

#include "witness/scenarios.h"

#include <cstdio>

/* Starts at the end of the warm-up, and prints the planner's result. `dump`, unless it is null,
 * gets a CSV row for each packet. */
void RunProbe(const Network &network, uint64_t seed, std::FILE *dump);
