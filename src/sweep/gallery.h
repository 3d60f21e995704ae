/* A folder of plots, and the page that shows them all. */
#pragma once

#include "plot/html.h"
#include "plot/plotter.h"

struct gallery {
    struct plotter plotter;
    struct text page;
};

/* The page starts with `words`, laid out as they are. */
void gallery_open(struct gallery *gallery, const char *folder, bool is_svg, const char *title,
                  const char *words);

enum { GALLERY_MOST_PANELS = 2 };

/* Titles each panel by the labels of its axes, before its own title. Frees the panels. Leaves them
 * out if they have no points. */
void gallery_add(struct gallery *gallery, const char *name, const char *caption,
                 struct plot *panels, size_t count);

/* The page ends with `table`. Draws the plots and writes index.html. Without gnuplot it succeeds,
 * with a message. */
bool gallery_close(struct gallery *gallery, const char *table, struct failure *failure);
