/* sonde-check's own test: paced UDP over many flows, with probes that expire at each router on the
 * way. It is no probe of its own, and only a server looks it up by name. See docs/protocol.md. */
#pragma once

#include "probes/check/estimate/arrivals.h"
#include "probes/check/estimate/place.h"
#include "probes/engine.h"

extern const struct engine engine_survey;

struct survey_options {
    double rate_bps[DIRECTIONS]; /* in IP bytes; 0 sends probes alone */
    nanos time;
    int64_t size, flows;
    int64_t routers, probe_size; /* no routers, no probes */
    nanos probe_gap;             /* between two probes to one router */
    nanos probe_time;            /* the last part of `time`, whose probes count */
    bool mixed;
};

/* A direction of the survey's record, and each half of it as a message. Reading fails `fields`
 * for what is out of range. */
void arrivals_to_json(const struct arrivals *arrivals, json_t *object);
struct arrivals arrivals_from_json(struct fields *fields);
void hop_table_to_json(const struct hop_table *table, json_t *object);
void hop_table_from_json(struct fields *fields, struct hop_table *table);
