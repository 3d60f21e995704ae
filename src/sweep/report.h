/* The last words of a sweep, and the files that go with them. */
#pragma once

#include "base/text.h"
#include "sweep/folder.h"

/* Adds the table and the recommendation to `text`, and writes summary.json, the plots and
 * index.html into the folder `out`. */
bool report_sweep(struct text *text, const struct results *results, const char *out,
                  double most_loss, bool is_svg, struct failure *failure);

/* Likewise for the points that two sweeps share. */
bool report_comparison(struct text *text, const struct folder *before, const struct folder *after,
                       const char *out, bool is_svg, struct failure *failure);
