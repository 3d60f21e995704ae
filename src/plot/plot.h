/* What a plot shows; plotter.h draws it. Values are in base units (bit/s, bytes, seconds), and each
 * axis picks its own prefix. All text is plain: none of it ever acts as gnuplot code.
 *
 *     struct plot plot = {host, .x = {.unit = QUANTITY_DATE}, .y = {"throughput", .unit =
 * QUANTITY_RATE}}; struct plot_series *series = plot_add_series(&plot, PLOT_LINE, "forward");
 *     plot_add_point(series, when, bps);
 *     plot_add_mark(&plot, when, 1, "route change");
 *     plotter_add(&plotter, "throughput", &plot, 1);
 *     plot_free(&plot);
 */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stddef.h>

/* A linear y axis starts at zero, unless it is tight or a value is negative. */
struct plot_axis {
    const char *label; /* without the unit; NULL for the unit alone, "" for nothing */
    enum quantity unit;
    bool is_logarithmic; /* points that are not positive are left out */
    bool is_tight;
    double min, max;          /* a fixed range if min < max */
    const char *const *names; /* categories: value i is shown as names[i] */
    size_t name_count;
};

enum plot_style {
    PLOT_LINE,
    PLOT_DASHED,
    PLOT_STEPS, /* each y holds until the next x */
    PLOT_POINTS,
    PLOT_LINE_POINTS, /* with a whisker from `low` to `high` */
    PLOT_BAND,        /* the area from `low` to `high` */
    PLOT_BARS,        /* with whiskers; several series stand side by side */
    PLOT_HISTOGRAM,   /* bars that touch; see plot_add_histogram */
    PLOT_CELLS,       /* a heat map of `z` over two axes of categories */
    PLOT_RINGS,       /* large black rings, which pick out points of other series */
};

struct plot_point {
    double x, y;      /* a y of NAN breaks a line */
    double low, high; /* no range unless low < high */
    double z;
};

enum { PLOT_TEXT_SIZE = 96, PLOT_MAX_SERIES = 40 };
enum {
    PLOT_RED = 1,
    PLOT_GREEN,
    PLOT_PURPLE,
    PLOT_AMBER,
    PLOT_PALE_BLUE,
    PLOT_BLACK
}; /* as colours */

struct plot_series {
    char name[PLOT_TEXT_SIZE]; /* empty for no entry in the key */
    enum plot_style style;
    unsigned colour; /* an index that wraps round; starts as the series' position */
    struct plot_point *points;
    size_t count;
    bool failed;
};

/* A vertical line. The marks that have the same name share one entry in the key. */
struct plot_mark {
    double x;
    unsigned colour;
    char name[PLOT_TEXT_SIZE];
};

/* Starts zeroed but for the title and the axes, whose strings it borrows. Running out of memory or
 * of series is remembered, and reported by the plotter. */
struct plot {
    const char *title;
    struct plot_axis x, y, z;
    struct plot_series series[PLOT_MAX_SERIES];
    size_t series_count;
    struct plot_mark *marks;
    size_t mark_count;
    bool failed;
};

/* Never NULL. `name` is copied, and may be NULL. */
struct plot_series *plot_add_series(struct plot *plot, enum plot_style style, const char *name);

void plot_add_point(struct plot_series *series, double x, double y);
void plot_add(struct plot_series *series, struct plot_point point);
void plot_add_mark(struct plot *plot, double x, unsigned colour, const char *name);

/* Counts the values that lie from `low` to `high` in equal bins. */
struct plot_series *plot_add_histogram(struct plot *plot, const char *name, const double *values,
                                       size_t count, double low, double high, size_t bins);

bool plot_has_failed(const struct plot *plot);
void plot_free(struct plot *plot);
