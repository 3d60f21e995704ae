/* The rules that need the figures of several probes, on sonde-check's record. */
#pragma once

#include "record/record.h"

/* Adds what the transfers show beside the available bandwidth: loss and bufferbloat. */
void diagnose_transfers(json_t *record, size_t streams);

/* Adds what is true of the links whatever holds TCP back: load, asymmetry and a long queue. */
void diagnose_links(json_t *record);

/* Drops the findings that the whole disproves, gives each that slows a transfer its "cost_ratio",
 * and puts the most costly first. */
void rank_findings(json_t *record);

/* All three, for a check that can run no experiments. */
void diagnose_check(json_t *record);

/* Whether TCP left it open how long the direction's queue can grow. */
bool queue_is_untested(const json_t *record, enum direction direction);
