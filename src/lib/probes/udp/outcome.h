/* One direction's results, on their way into the record. */
#pragma once

#include "net/interface.h"
#include "probes/intervals.h"
#include "probes/udp/sender.h"

/* Starts zeroed. */
struct udp_outcome {
    struct udp_figures figures;
    struct udp_sent sent;
    bool is_complete;             /* `sent` is known, and the figures account for all of it */
    struct interface_drops drops; /* at the sender and at the receiver; 0 or NAN if unknown */
    json_t *rows;                 /* holds "intervals" */
    struct intervals intervals;
};

/* Keeps the row, and returns it as a new reference. */
json_t *udp_outcome_add_interval(struct udp_outcome *outcome, const struct udp_plan *plan,
                                 const struct udp_interval *interval);

/* Writes the direction's figures, unless it broke off before anything arrived. */
void udp_outcome_record(const struct udp_outcome *outcome, const struct udp_plan *plan,
                        enum direction direction, json_t *record);

void udp_outcome_free(struct udp_outcome *outcome);
