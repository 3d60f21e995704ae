/* Names the policer that a TCP transfer ran into, be it measured or captured. */
#pragma once

#include "record/record.h"

/* Adds "policer" if the direction has "bucket_bytes" and "capacity_bps", which must be those of a
 * policer. */
void diagnose_policer(json_t *record, enum direction direction);
