/* The moving average of repeated samples. */
#pragma once

#include "record/record.h"

/* Folds the averaged metrics of a complete record into `state`, which starts as an empty object,
 * and writes the averages so far under each direction's "average". */
void record_add_averages(json_t *record, json_t *state);
