/* A series over time, with its changes, alarms and route changes marked. */
#include "report/pages.h"

#include "history/analysis/changes.h"
#include "history/analysis/daily.h"
#include "stats/quantile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 700, MOST_MARKS = 60, FEW_SAMPLES = 100 };
/* Changes are sought at about the resolution of the picture. */
enum { CHANGE_POINTS = 2000 };
/* Below this share of the variation, a daily profile is mostly noise. */
#define NOTABLE_CYCLE 0.1
#define NOTABLE_CHANGE 0.05

/* The usual level at that time of day, between the two nearest hours' medians. */
static double usual_level(const struct daily *daily, nanos time)
{
    nanos of_day = (time + DAY - HOUR / 2) % DAY;
    double share = (double)(of_day % HOUR) / HOUR;
    return (1 - share) * daily->hours[of_day / HOUR].median +
           share * daily->hours[(of_day / HOUR + 1) % DAY_HOURS].median;
}

static bool has_cycle(const struct daily *daily, const struct samples *samples)
{
    for (size_t i = 0; i < DAY_HOURS; i++)
        if (!(daily->hours[i].median > 0))
            return false;
    return daily->profile_share > NOTABLE_CYCLE &&
           samples->times[samples->count - 1] - samples->times[0] > 4 * DAY;
}

/* Without the daily cycle, whose every morning would be a change. Lower bounds are left out. */
static bool coarsen(const struct view *view, struct samples *coarse)
{
    const struct samples *samples = &view->samples[0];
    bool is_cyclic = has_cycle(&view->daily, samples);
    size_t step = samples->count / CHANGE_POINTS + 1;
    double *values = calloc(step, sizeof *values);
    bool fits = values;
    for (size_t first = 0; fits && first < samples->count; first += step) {
        size_t count = 0;
        for (size_t i = first; i < MIN(first + step, samples->count); i++)
            if (!isnan(samples->values[i]) && !(samples->flags[i] & SAMPLE_LOWER_BOUND))
                values[count++] = samples->values[i] /
                                  (is_cyclic ? usual_level(&view->daily, samples->times[i]) : 1);
        if (count)
            fits = samples_append(coarse, samples->times[first], quantile(values, count, 0.5), 0);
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

/* Those of the spread alone, or too small to see, would only clutter the picture. */
static void drop_slight(struct changes *changes)
{
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++)
        if (size_of(&changes->items[i]) > NOTABLE_CHANGE * fabs(changes->items[i].before))
            changes->items[kept++] = changes->items[i];
    changes->count = kept;
}

/* Only the largest, where they would fill the picture. */
static void mark_changes(struct plot *plot, const struct view *view)
{
    enum { MOST_CHANGES = 12 };
    struct samples coarse = {0};
    struct changes changes = {0};
    if (!coarsen(view, &coarse) || !changes_find(&coarse, CHANGE_PRICE, &changes))
        plot->failed = true;
    drop_slight(&changes);
    if (changes.count > MOST_CHANGES)
        qsort(changes.items, changes.count, sizeof *changes.items, largest_first);
    for (size_t i = 0; coarse.times && i < MIN(changes.count, MOST_CHANGES); i++)
        plot_add_mark(plot, nanos_to_seconds(coarse.times[changes.items[i].index]), PLOT_GREEN,
                      changes.count > MOST_CHANGES ? "big change" : "change");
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
                mark_within(plot, other->routes.items[i].first, PLOT_PURPLE, "route change");
    for (size_t i = 0; i < view->alarms.count; i++) {
        const struct stored_alarm *alarm = &view->alarms.items[i];
        if (strcmp(alarm->metric, view->shown[metric]->key) == 0 ||
            (metric == 0 && strcmp(alarm->metric, "reachability") == 0))
            mark_within(plot, alarm->raised, PLOT_RED, "alarm");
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
        bool is_apart = (samples->flags[i] & SAMPLE_LOWER_BOUND);
        plot_add_point(line, time_s, is_apart ? NAN : samples->values[i]);
        if (is_apart && !bounds) {
            bounds = plot_add_series(plot, PLOT_POINTS, "lower bound");
            bounds->colour = PLOT_PALE_BLUE;
        }
        if (is_apart)
            plot_add_point(bounds, time_s, samples->values[i]);
    }
    plot_thin(line, COLUMNS);
    if (bounds)
        plot_thin(bounds, COLUMNS);
}

/* A phone gets a narrower picture: the wide one would be too small to read. */
static void show(struct drawing_board *board, const struct view *view, size_t metric,
                 const struct plot *plot)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, "-%zu-time", metric);
    struct file_name wide = view_file(board->path, view, suffix);
    board->plotter.width = 900;
    board->plotter.panel_height = metric ? 290 : 370;
    plotter_add(&board->plotter, wide.text, plot, 1);
    snprintf(suffix, sizeof suffix, "-%zu-narrow", metric);
    struct file_name narrow = view_file(board->path, view, suffix);
    board->plotter.width = NARROW_PICTURE;
    plotter_add(&board->plotter, narrow.text, plot, 1);
    text_add(&board->page,
             "<figure><picture><source media=\"(max-width:600px)\" srcset=\"./%s.svg\">"
             "<img src=\"./%s.svg\" alt=\"%s over time\"></picture></figure>\n",
             narrow.text, wide.text, view->shown[metric]->title);
}

void draw_timeline(struct drawing_board *board, const struct view *view)
{
    for (size_t i = 0; i < view->count; i++) {
        const struct samples *samples = &view->samples[i];
        if (!samples_have_value(samples))
            continue;
        double first_s = nanos_to_seconds(samples->times[0]);
        double last_s = nanos_to_seconds(samples->times[samples->count - 1]);
        double margin_s = fmax((last_s - first_s) / 100, 1);
        struct plot plot = {
            view->shown[i]->title,
            .x = {"", QUANTITY_DATE, .min = first_s - margin_s, .max = last_s + margin_s},
            .y = {.unit = shown_quantity(view->shown[i])}};
        add_values(&plot, samples);
        if (i == 0 && view->routes.count == 0)
            mark_changes(&plot, view);
        mark_events(&plot, board->path, view, i);
        show(board, view, i, &plot);
        plot_free(&plot);
    }
}
