/* The rules that need the figures of several probes, on sonde-check's record. */
#pragma once

#include "record/record.h"

/* Adds the findings that only the whole shows, drops those that it disproves, gives each that
 * slows a transfer its "cost_ratio", and puts the most costly first. */
void diagnose_check(json_t *record);

/* Whether TCP left it open how long the direction's queue can grow. */
bool queue_is_untested(const json_t *record, enum direction direction);
