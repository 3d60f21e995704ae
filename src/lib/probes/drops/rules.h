/* Loss that happened in the two hosts, and not on the path between them. */
#pragma once

#include "record/record.h"

/* Adds "host-drops" and returns true if the sender's queue or the receiver's interface dropped
 * most of the `lost` packets. Their counters include other traffic, so a few prove nothing. */
bool diagnose_interface_drops(json_t *record, enum direction direction, double lost);
