/* The plots of a sweep. */
#pragma once

#include "sweep/gallery.h"
#include "sweep/results.h"

/* More variants than this are in the table alone. */
enum { CHARTED_VARIANTS = 16 };

void add_charts(struct gallery *gallery, const struct results *results);

/* One variant as a line for each window, of throughput against streams; or, where the knob is the
 * rate, as a line for each stream count, of loss against the offered rate. */
void add_variant_lines(struct plot *plot, const struct results *results, size_t variant,
                       enum plot_style style, const char *prefix);

/* The axes that go with those lines. */
void set_variant_axes(struct plot *plot, const struct results *results);

void add_heat_map(struct gallery *gallery, const struct results *results, size_t variant,
                  const char *name, const char *title);
