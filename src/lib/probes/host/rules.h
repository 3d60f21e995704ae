/* Holds hosts' settings against the rate and the RTT that are wanted of them. */
#pragma once

#include "record/record.h"

/* Reads the record's "goal", "source_host" and, if it is there, "target_host". Adds the findings,
 * each host's "commands", and for each direction the window and the rate that the two allow. */
void diagnose_hosts(json_t *record);
