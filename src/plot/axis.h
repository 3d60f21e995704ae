/* The range, the unit and the ticks of an axis, as gnuplot commands. */
#pragma once

#include "base/text.h"
#include "plot/plot.h"

/* Starts as EXTENT_EMPTY. */
struct extent {
    double min, max;
    double values[16]; /* the distinct ones, while they fit */
    size_t distinct;
};

#define EXTENT_EMPTY                                                                               \
    {                                                                                              \
        .min = INFINITY, .max = -INFINITY                                                          \
    }

bool axis_can_show(const struct plot_axis *axis, double value);

/* Ignores what the axis cannot show. */
void extent_add(struct extent *extent, const struct plot_axis *axis, double value);

/* `name` is "x", "y" or "cb". Returns what values must be divided by. */
double axis_write(struct text *script, const char *name, const struct plot_axis *axis,
                  const struct extent *extent);
