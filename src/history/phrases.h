/* Figures, times and series in words. */
#pragma once

#include "archive/archive.h"
#include "base/text.h"
#include "base/units.h"

/* "2026-12-25 09:00", in UTC. */
struct phrase minute_phrase(nanos time);

/* "near -> far, tcp forward (streams=4)". */
void text_add_series(struct text *text, const struct series *series);

/* Sets "source", "target", "probe", "direction", "family" and "options", where it has them. */
void record_set_series(json_t *object, const struct series *series);
