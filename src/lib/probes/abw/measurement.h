/* One direction's samples and their way into the record, whether they come from the network or
 * from a file. */
#pragma once

#include "probes/abw/endpoint.h"
#include "probes/abw/estimate/train_plan.h"
#include "probes/abw/rules.h"

/* Starts zeroed; too large for the stack. */
struct measurement {
    struct abw_facts facts; /* the caller sets the direction, the names and what was asked for */
    struct train_plan plan;
    struct train_samples samples;
    size_t sent_packets, sent_bytes;
    bool user_timestamps; /* an end had to read its own clock */
    struct packet_times times[ROUND_MAX_PACKETS];
};

/* The samples must have room for the round. */
void measurement_add_round(struct measurement *measurement, const struct train_round *round,
                           const struct round_times *sent, const struct round_times *arrived);

/* Adds the figures and the findings, or fails if too little arrived. */
void measurement_record(struct measurement *measurement, bool lists_trains, json_t *record,
                        struct failure *failure);
