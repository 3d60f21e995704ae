/* A series over time, with its changes, alarms and route changes marked. */
#include "history/report/pages.h"

#include "history/analysis/changes.h"
#include "history/analysis/order.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 700, MOST_MARKS = 60, FEW_SAMPLES = 100 };
/* Changes are sought at about the resolution of the picture. */
enum { CHANGE_POINTS = 2000 };
enum { RED = 1, GREEN, PURPLE };

static bool coarsen(const struct samples *samples, struct samples *coarse)
{
    size_t step = samples->count / CHANGE_POINTS + 1;
    double *values = calloc(step, sizeof *values);
    bool fits = values;
    for (size_t first = 0; fits && first < samples->count; first += step) {
        size_t count = 0;
        for (size_t i = first; i < MIN(first + step, samples->count); i++)
            if (!isnan(samples->values[i]))
                values[count++] = samples->values[i];
        if (count)
            fits = samples_append(coarse, samples->times[first],
                                  select_quantile(values, count, 0.5), 0);
    }
    free(values);
    return fits;
}

static double size_of(const struct change *change)
{
    return fabs(change->after - change->before);
}

static int largest_first(const void *one, const void *other)
{
    return (size_of(one) < size_of(other)) - (size_of(one) > size_of(other));
}

/* Only the largest, where a daily cycle would fill the picture with them. */
static void mark_changes(struct plot *plot, const struct samples *samples)
{
    enum { MOST_CHANGES = 12 };
    struct samples coarse = {0};
    struct changes changes = {0};
    if (!coarsen(samples, &coarse) || !changes_find(&coarse, CHANGE_PRICE, &changes))
        plot->failed = true;
    if (changes.count > MOST_CHANGES)
        qsort(changes.items, changes.count, sizeof *changes.items, largest_first);
    for (size_t i = 0; coarse.times && i < MIN(changes.count, MOST_CHANGES); i++)
        plot_add_mark(plot, nanos_to_seconds(coarse.times[changes.items[i].index]), GREEN,
                      changes.count > MOST_CHANGES ? "largest changes" : "change");
    free(changes.items);
    samples_release(&coarse);
}

static void mark_within(struct plot *plot, nanos time, unsigned colour, const char *name)
{
    double time_s = nanos_to_seconds(time);
    if (time_s >= plot->x.min && time_s <= plot->x.max)
        plot_add_mark(plot, time_s, colour, name);
}

static void mark_events(struct plot *plot, const struct path *path, const struct view *view,
                        size_t metric)
{
    for (const struct view *other = path->views; other != path->views + path->count; other++)
        for (size_t i = other->routes.count; i-- > 1 && other->routes.count - i <= MOST_MARKS;)
            if (other->routes.items[i].is_change)
                mark_within(plot, other->routes.items[i].first, PURPLE, "route change");
    for (size_t i = 0; i < view->alarms.count; i++) {
        const struct stored_alarm *alarm = &view->alarms.items[i];
        if (strcmp(alarm->metric, view->shown[metric]->key) == 0 ||
            (metric == 0 && strcmp(alarm->metric, "reachability") == 0))
            mark_within(plot, alarm->raised, RED, "alarm");
    }
}

/* A lower bound is no measurement of the path, so it stands apart from the line. */
static void add_values(struct plot *plot, const struct samples *samples)
{
    struct plot_series *line =
        plot_add_series(plot, samples->count < FEW_SAMPLES ? PLOT_LINE_POINTS : PLOT_LINE, NULL);
    struct plot_series *bounds = NULL;
    for (size_t i = 0; i < samples->count; i++) {
        double time_s = nanos_to_seconds(samples->times[i]);
        bool is_bound = plot->y.unit == PLOT_BPS && samples->flags[i] & SAMPLE_LOWER_BOUND;
        plot_add_point(line, time_s, is_bound ? NAN : samples->values[i]);
        if (is_bound && !bounds)
            bounds = plot_add_series(plot, PLOT_POINTS, "lower bound");
        if (is_bound)
            plot_add_point(bounds, time_s, samples->values[i]);
    }
    plot_thin(line, COLUMNS);
    if (bounds)
        plot_thin(bounds, COLUMNS);
}

static bool has_value(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (!isnan(samples->values[i]))
            return true;
    return false;
}

void draw_timeline(struct drawing_board *board, const struct view *view)
{
    struct plot panels[MOST_SHOWN];
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++) {
        const struct samples *samples = &view->samples[i];
        if (!has_value(samples))
            continue;
        double first_s = nanos_to_seconds(samples->times[0]);
        double last_s = nanos_to_seconds(samples->times[samples->count - 1]);
        double margin_s = fmax((last_s - first_s) / 100, 1);
        struct plot *plot = &panels[count++];
        *plot = (struct plot){
            .x = {.unit = PLOT_DATE, .min = first_s - margin_s, .max = last_s + margin_s},
            .y = {view->shown[i]->label, view->shown[i]->unit}};
        add_values(plot, samples);
        if (i == 0 && view->routes.count == 0)
            mark_changes(plot, samples);
        mark_events(plot, board->path, view, i);
    }
    if (count == 0)
        return;
    struct file_name name = view_file(board->path, view, "-time");
    board->plotter.width = 900;
    board->plotter.panel_height = 270;
    plotter_add(&board->plotter, name.text, panels, count);
    text_add(&board->page, "<div class=\"wide\">");
    html_figure(&board->page, name.text, "svg", "Over time.");
    text_add(&board->page, "</div>\n");
    while (count > 0)
        plot_free(&panels[--count]);
}
