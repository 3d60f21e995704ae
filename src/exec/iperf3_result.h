/* What iperf3 prints with --json or --json-stream, as a record. */
#pragma once

#include "record/record.h"

/* A run starts as an empty object, and is one result, or events and perhaps their result again. */
bool iperf3_is_of_run(const json_t *run, const json_t *document);
void iperf3_add_to_run(json_t *run, json_t *document);

/* An error that iperf3 reports is CAUSE_COMMAND. A run that `was_saved` also gives the record its
 * time and source. */
bool iperf3_read_result(const json_t *run, bool was_saved, json_t *record, struct failure *failure);

/* The same for an array of one run's documents. */
bool iperf3_read_documents(const json_t *documents, bool was_saved, json_t *record,
                           struct failure *failure);
