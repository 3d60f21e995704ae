/* The available bandwidth of a simulated network, measured without the planner. Each runs the
 * simulation for `duration` after its warm-up, and returns IP bits a second. */
#pragma once

#include "witness/scenarios.h"

/* What the time for which a wired narrow link stays idle would carry. */
double MeasureIdleBps(const Network &network, ns3::Time duration);

/* What a UDP flow at the link's rate gets through; any faster flow keeps a queue. This is the truth
 * only where the flow has a queue of its own, since in a shared one it pushes the others out. */
double MeasureSaturatedBps(const Network &network, ns3::Time duration);
