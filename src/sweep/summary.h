/* A sweep's results, for people. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "sweep/results.h"

struct phrase figure_phrase(const struct subject *subject, double value);

/* The line of a cell that has just ended. */
void describe_cell(struct text *text, const struct results *results, const json_t *record);

/* A row for each point, under headings. */
void describe_points(struct text *text, const struct results *results);

/* The recommendation of each variant. `summary` gets the same as figures, and every point's. */
void describe_advice(struct text *text, json_t *summary, const struct results *results,
                     double most_loss);
