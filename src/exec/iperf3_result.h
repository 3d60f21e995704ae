/* What an iperf3 client prints with --json or --json-stream, as a record. */
#pragma once

#include "record/record.h"

/* `documents` is an array of one result, or of one run's events. An error that iperf3 reports is
 * CAUSE_COMMAND. A result that `was_saved` also gives the record its time and source. */
bool iperf3_read_result(const json_t *documents, bool was_saved, json_t *record,
                        struct failure *failure);
