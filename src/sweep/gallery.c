#include "sweep/gallery.h"

#include "cli/console.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_lines(struct text *page, const char *lines)
{
    text_add(page, "<pre>");
    for (lines += strspn(lines, "\n"); *lines;) {
        char line[1000];
        size_t length = strcspn(lines, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, lines);
        text_add_html(page, line);
        text_add(page, "\n");
        lines += length + (lines[length] != '\0');
    }
    text_add(page, "</pre>\n");
}

void gallery_open(struct gallery *gallery, const char *folder, bool is_svg, const char *title,
                  const char *words)
{
    *gallery = (struct gallery){.plotter = {folder, .is_svg = is_svg}};
    folder_may_put(folder, "index.html", HTML_MARK, &gallery->plotter.failure);
    html_open(&gallery->page, title, NULL);
    html_element(&gallery->page, "h1", title);
    add_lines(&gallery->page, words ? words : "");
}

static bool has_points(const struct plot *plot)
{
    for (const struct plot_series *at = plot->series; at < plot->series + plot->series_count; at++)
        for (size_t i = 0; i < at->count; i++)
            if (isfinite(at->points[i].x) && isfinite(at->points[i].y))
                return true;
    return false;
}

/* "Throughput against streams", and then the panel's own title, which says of what. */
static char *full_title(const struct plot *plot)
{
    struct text text = {0};
    if (plot->z.label)
        text_add(&text, "%s over %s and %s", plot->z.label, plot->x.label, plot->y.label);
    else if (plot->x.name_count)
        text_add(&text, "%s side by side", plot->y.label);
    else
        text_add(&text, "%s against %s", plot->y.label, plot->x.label);
    if (plot->title && *plot->title)
        text_add(&text, ": %s", plot->title);
    if (text.length)
        text.data[0] = (char)toupper((unsigned char)text.data[0]);
    return text_finish(&text);
}

static void draw(struct gallery *gallery, const char *name, struct plot *panels, size_t count)
{
    const char *own[GALLERY_MOST_PANELS];
    char *full[GALLERY_MOST_PANELS];
    count = MIN(count, GALLERY_MOST_PANELS);
    for (size_t i = 0; i < count; i++) {
        own[i] = panels[i].title;
        full[i] = full_title(&panels[i]);
        panels[i].title = full[i];
        panels[i].failed |= !full[i];
    }
    plotter_add(&gallery->plotter, name, panels, count);
    for (size_t i = 0; i < count; i++) {
        panels[i].title = own[i];
        free(full[i]);
    }
}

void gallery_add(struct gallery *gallery, const char *name, const char *caption,
                 struct plot *panels, size_t count)
{
    if (has_points(panels)) {
        draw(gallery, name, panels, count);
        html_figure(&gallery->page, name, plotter_extension(&gallery->plotter), caption);
    }
    for (size_t i = 0; i < count; i++)
        plot_free(&panels[i]);
}

bool gallery_close(struct gallery *gallery, const char *table, struct failure *failure)
{
    add_lines(&gallery->page, table ? table : "");
    html_close(&gallery->page);
    char *page = text_finish(&gallery->page);
    if (has_failed(&gallery->plotter.failure))
        free(page);
    else
        folder_put(gallery->plotter.folder, "index.html", page, failure);
    struct failure drawing = {0};
    if (!plotter_finish(&gallery->plotter, &drawing) && drawing.cause == CAUSE_UNSUPPORTED)
        console_message("sonde-sweep", "%s", drawing.message);
    else
        failure_pass(failure, &drawing);
    return !has_failed(failure);
}
