/* What a sweep varies. A point is one value of every axis, numbered with the last axis turning
 * fastest; a cell is one measurement of a point. */
#pragma once

#include "base/option.h"

#include <stdint.h>

enum { GRID_MAX_AXES = 8, GRID_MAX_VALUES = 32, GRID_MAX_CELLS = 10000, GRID_WORD_SIZE = 48 };

/* The value that leaves an option unset. */
#define GRID_AUTO "auto"

struct grid_axis {
    char name[GRID_WORD_SIZE];
    char values[GRID_MAX_VALUES][GRID_WORD_SIZE];
    size_t count;
};

/* Starts zeroed, as a grid of one point. */
struct grid {
    struct grid_axis axes[GRID_MAX_AXES];
    size_t count;
};

/* Adds an axis from a list such as "1,2,4..64" (doubling) or "10M..50M+10M". Numbers get one
 * spelling and rising order, and a value that is repeated counts once. */
bool grid_add_axis(struct grid *grid, const char *name, enum option_type type, const char *list,
                   struct failure *failure);

/* NULL if there is none. The functions below take that as an axis of one value. */
const struct grid_axis *grid_axis(const struct grid *grid, const char *name);
size_t axis_length(const struct grid_axis *axis);

size_t grid_points(const struct grid *grid);

/* NULL for a NULL axis. */
const char *grid_value(const struct grid *grid, size_t point, const struct grid_axis *axis);

/* The point that differs from `point` in having value `index` of `axis`. */
size_t grid_move(const struct grid *grid, size_t point, const struct grid_axis *axis, size_t index);

/* Finds the point of `to` that has the same values. */
bool grid_match(const struct grid *from, size_t point, const struct grid *to, size_t *match);

/* Returned by value, like struct phrase. */
struct label {
    char text[2 * GRID_MAX_AXES * GRID_WORD_SIZE];
};

/* "streams=4 window=1M", without the axes `but` and `nor`. */
struct label grid_label(const struct grid *grid, size_t point, const struct grid_axis *but,
                        const struct grid_axis *nor);

/* Fills `order` with every point once, in an order that depends only on the seed. */
void grid_shuffle(size_t *order, size_t points, uint64_t seed);
