/* sonde-check's one retest: what to change without root, and what that gained. */
#pragma once

#include "record/record.h"

struct retest {
    json_t *finding; /* that it answers */
    enum direction direction;
    int64_t streams;
    double window_bytes; /* 0 leaves autotuning on */
};

/* The first finding that a retest can answer, or NULL. */
json_t *retest_candidate(const json_t *record);

/* `hosts` is a record of sonde-host for both ends, or NULL. */
struct retest retest_plan(const json_t *record, json_t *finding, const json_t *hosts);

/* Adds the direction's "retest", and the outcome to the finding's message and remedy. `figures`
 * are the retest's own. */
void retest_conclude(json_t *record, const struct retest *retest, const json_t *figures,
                     const json_t *hosts);
