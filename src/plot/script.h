/* Plots as a gnuplot script and its data. */
#pragma once

#include "base/text.h"
#include "plot/plot.h"

/* How the files begin, which tells them from a user's own. */
#define DATA_MARK "# x, y, and then the range of y"
#define SCRIPT_MARK "# Run gnuplot on this file, in its folder"

struct drawing {
    const char *name; /* the script reads ./NAME.dat and writes ./NAME.EXTENSION */
    const char *extension;
    int width, panel_height; /* in pixels */
    struct text script, data;
};

/* The panels stand one above the other. */
void drawing_write(struct drawing *drawing, const struct plot *panels, size_t count);
