/* The text form: a table of the largest transfers. */
#pragma once

#include "base/text.h"
#include "flow/analysis.h"

struct ranking {
    struct flow *flows; /* the largest first */
    size_t count, limit;
};

bool ranking_init(struct ranking *ranking, size_t limit);
void ranking_free(struct ranking *ranking);
void ranking_add(struct ranking *ranking, const struct flow *flow);

/* The table, and what the analysis read and left out. */
void ranking_write(const struct ranking *ranking, const struct analysis *analysis,
                   struct text *text);
