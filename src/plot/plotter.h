/* Draws plots into a folder. Each becomes NAME.dat, NAME.gp and, when the plotter finishes,
 * NAME.png or NAME.svg; one gnuplot process draws them all. */
#pragma once

#include "base/failure.h"
#include "plot/plot.h"

/* Starts zeroed but for the first two members. The size may change between plots. */
struct plotter {
    const char *folder; /* must exist */
    bool is_svg;
    int width, panel_height; /* in pixels; 0 for 900 by 520, or by 300 where panels are stacked */
    char **scripts;
    size_t count;
    struct failure failure;
};

/* "png" or "svg". */
const char *plotter_extension(const struct plotter *plotter);

/* Whether `name` will do for plotter_add, and its three files replace no file of the user's. */
bool plotter_takes_name(const char *folder, const char *name, bool is_svg, struct failure *failure);

/* Writes the data and the script of one image, whose panels stand one above the other. `name` is a
 * file name without an extension. A failure is kept for plotter_finish. */
void plotter_add(struct plotter *plotter, const char *name, const struct plot *panels,
                 size_t count);

/* Runs gnuplot and frees the plotter. Without gnuplot the cause is CAUSE_UNSUPPORTED, and the
 * message says what to install; the data and the scripts are there all the same. */
bool plotter_finish(struct plotter *plotter, struct failure *failure);

/* Writes `text`, which is NULL if memory ran out, as FOLDER/NAME, and frees it. A reader sees the
 * old file or the whole of the new one. */
bool folder_put(const char *folder, const char *name, char *text, struct failure *failure);

/* Whether FOLDER/NAME is absent, empty, or shows by `mark` near its start that Sonde wrote it. */
bool folder_may_put(const char *folder, const char *name, const char *mark,
                    struct failure *failure);
