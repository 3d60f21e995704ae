/* A series over its path's last day, week and month, and over its whole history. */
#include "report/pages.h"

#include "report/columns.h"

#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 200, FEW_COLUMNS = 60 };

static const struct period {
    const char *name, *suffix, *words;
    nanos length;
} periods[] = {{"day", "day", "last day", DAY},
               {"week", "week", "last week", WEEK},
               {"month", "month", "last month", 31 * DAY},
               {"all", "time", "whole history", INT64_MAX}};

/* Radio buttons and CSS, since the pages have no scripts. */
void add_period_chooser(struct text *page)
{
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        text_add(page, "<input type=\"radio\" name=\"period\" id=\"%s\"%s>\n", periods[i].name,
                 periods[i].length == WEEK ? " checked" : "");
    text_add(page, "<nav>");
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        text_add(page, "<label for=\"%s\">%s</label>", periods[i].name,
                 i + 1 < COUNT_OF(periods) ? periods[i].name : periods[i].words);
    text_add(page, "</nav>\n");
}

static struct plot_series *add_series(struct plot *plot, enum plot_style style, const char *name,
                                      unsigned colour)
{
    struct plot_series *series = plot_add_series(plot, style, name);
    series->colour = colour;
    return series;
}

static double capped(const struct columns *columns, double value)
{
    return value > columns->ceiling ? columns->ceiling : value;
}

/* A line cannot show a point with no neighbour. */
static bool is_alone(const struct columns *columns, size_t index)
{
    const struct column *at = &columns->items[index];
    return (index == 0 || at->follows_gap || isnan(at[-1].median)) &&
           (index + 1 == columns->count || at[1].follows_gap || isnan(at[1].median));
}

static void add_level(struct plot *plot, const struct columns *columns, bool has_spread)
{
    const char *range_name = has_spread ? "minimum to 95%" : "range";
    struct plot_series *range = add_series(plot, PLOT_BAND, range_name, 0);
    struct plot_series *middle = add_series(plot, PLOT_BAND, NULL, 0);
    struct plot_series *line =
        add_series(plot, PLOT_LINE, has_spread || columns->are_merged ? "median" : NULL, 0);
    struct plot_series *dots = add_series(plot, PLOT_POINTS, NULL, 0);
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *at = &columns->items[i];
        struct plot_series *const joined[] = {range, middle, line};
        for (size_t j = 0; at->follows_gap && j < COUNT_OF(joined); j++)
            plot_add_point(joined[j], at->time_s, NAN);
        double median = capped(columns, at->median);
        plot_add(range, (struct plot_point){at->time_s, median, capped(columns, at->low),
                                            .high = capped(columns, at->high)});
        plot_add(middle, (struct plot_point){at->time_s, median, capped(columns, at->quartiles[0]),
                                             .high = capped(columns, at->quartiles[1])});
        plot_add_point(line, at->time_s, median);
        if (columns->count < FEW_COLUMNS || is_alone(columns, i))
            plot_add_point(dots, at->time_s, median);
    }
}

/* Loss colours the median, as in Smokeping. Where nothing came back, it lies on the axis. */
static void add_losses(struct plot *plot, const struct columns *columns)
{
    static const struct {
        double most;
        const char *name;
        unsigned colour;
    } grades[] = {{0.01, "loss up to 1%", PLOT_GREEN},
                  {0.1, "loss up to 10%", PLOT_AMBER},
                  {INFINITY, "loss over 10%", PLOT_RED}};
    for (size_t i = 0; i < COUNT_OF(grades); i++) {
        struct plot_series *dots = add_series(plot, PLOT_POINTS, grades[i].name, grades[i].colour);
        for (const struct column *at = columns->items; at != columns->items + columns->count; at++)
            if (at->loss > (i ? grades[i - 1].most : 0) && at->loss <= grades[i].most)
                plot_add_point(dots, at->time_s, fmax(capped(columns, at->median), 0));
    }
}

/* What is no measurement of the path, or is beyond the axis, stands apart from the line. */
static void add_exceptions(struct plot *plot, const struct columns *columns)
{
    double highest = 0;
    for (size_t i = 0; i < columns->count; i++)
        highest = fmax(highest, fmax(columns->items[i].high, columns->items[i].lower_bound));
    char name[PLOT_TEXT_SIZE];
    snprintf(name, sizeof name, "up to %s", quantity_phrase(plot->y.unit, highest).text);
    struct plot_series *bounds = add_series(plot, PLOT_POINTS, "lower bound", PLOT_PALE_BLUE);
    struct plot_series *failures = add_series(plot, PLOT_POINTS, "failed", PLOT_BLACK);
    struct plot_series *outliers = add_series(plot, PLOT_POINTS, name, PLOT_PURPLE);
    for (const struct column *at = columns->items; at != columns->items + columns->count; at++) {
        plot_add_point(bounds, at->time_s, capped(columns, at->lower_bound));
        if (at->has_failure)
            plot_add_point(failures, at->time_s, 0);
        if (fmax(at->high, at->lower_bound) > columns->ceiling)
            plot_add_point(outliers, at->time_s, columns->ceiling);
    }
}

/* A phone gets a narrower picture: the wide one would be too small to read. */
static void show(struct drawing_board *board, const struct view *view, size_t metric,
                 const struct period *period, const struct plot *plot)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, "-%zu-%s", metric, period->suffix);
    struct file_name wide = view_file(board->path, view, suffix);
    board->plotter.width = 900;
    board->plotter.panel_height = metric ? 290 : 370;
    plotter_add(&board->plotter, wide.text, plot, 1);
    snprintf(suffix, sizeof suffix, "-%zu-%s-narrow", metric, period->suffix);
    struct file_name narrow = view_file(board->path, view, suffix);
    board->plotter.width = NARROW_PICTURE;
    board->plotter.panel_height += 50; /* for the key, which takes more lines */
    plotter_add(&board->plotter, narrow.text, plot, 1);
    text_add(&board->page,
             "<picture><source media=\"(max-width:600px)\" srcset=\"./%s.svg\">"
             "<img src=\"./%s.svg\" alt=\"%s\" loading=\"lazy\"></picture>",
             narrow.text, wide.text, plot->title);
}

static struct readings readings_of(const struct view *view, size_t metric)
{
    struct readings readings = {.values = &view->samples[metric]};
    if (view->shown[metric] != &metric_table[METRIC_IDLE_RTT_MEDIAN_S])
        return readings;
    readings.lows = &view->trip[TRIP_LEAST];
    readings.highs = &view->trip[TRIP_HIGH];
    readings.losses = &view->trip[TRIP_LOSS];
    return readings;
}

/* Every series of a path gets the same axis of time. */
static void draw_period(struct drawing_board *board, const struct view *view, size_t metric,
                        const struct period *period, const struct plot *events)
{
    const struct path *path = board->path;
    const struct metric *shown = view->shown[metric];
    struct span span = {path->last - MIN(period->length, path->last - path->first), path->last + 1};
    double margin_s = fmax(nanos_to_seconds(span.until - span.since) / 100, 1);
    char title[PLOT_TEXT_SIZE];
    snprintf(title, sizeof title, "%s, %s", shown->title, period->words);
    struct plot plot = {title,
                        .x = {"", QUANTITY_DATE, .min = nanos_to_seconds(span.since) - margin_s,
                              .max = nanos_to_seconds(span.until) + margin_s},
                        .y = {.unit = shown_quantity(shown)}};
    struct readings readings = readings_of(view, metric);
    struct columns columns;
    plot.failed |= !columns_make(readings, span, COLUMNS, &columns);
    if (plot.y.unit == QUANTITY_RATIO) /* a burst of loss is the news, not an outlier */
        columns.ceiling = INFINITY;
    add_losses(&plot, &columns); /* first, or steady loss would hide the line */
    add_level(&plot, &columns, readings.highs && samples_have_value(readings.highs));
    add_exceptions(&plot, &columns);
    plot.failed |= events->failed;
    for (const struct plot_mark *at = events->marks; at != events->marks + events->mark_count; at++)
        if (at->x >= plot.x.min && at->x <= plot.x.max)
            plot_add_mark(&plot, at->x, at->colour, at->name);
    if (columns.count || plot.failed)
        show(board, view, metric, period, &plot);
    else
        text_add(&board->page, "<span class=\"note\">%s: no samples</span>", title);
    free(columns.items);
    plot_free(&plot);
}

/* The round trip's picture shows its loss, and a line at zero would add nothing. */
static bool is_worth_drawing(const struct view *view, size_t metric)
{
    const struct samples *samples = &view->samples[metric];
    if (view->shown[metric] != &metric_table[METRIC_IDLE_RTT_LOSS_RATIO] || !view->trip[0].count)
        return samples_have_value(samples);
    for (size_t i = 0; i < samples->count; i++)
        if (samples->values[i] > 0)
            return true;
    return false;
}

void draw_timeline(struct drawing_board *board, const struct view *view)
{
    const struct period *whole = &periods[COUNT_OF(periods) - 1];
    nanos history = board->path->last - board->path->first;
    for (size_t i = 0; i < view->count; i++) {
        if (!is_worth_drawing(view, i))
            continue;
        struct plot events = {0};
        mark_events(&events, board->path, view, i);
        for (const struct period *period = periods; period <= whole; period++) {
            text_add(&board->page, "<figure class=\"period %s", period->name);
            /* One picture serves all the periods that hold the whole history. */
            while (period < whole && period->length >= history)
                text_add(&board->page, " %s", (++period)->name);
            text_add(&board->page, "\">");
            draw_period(board, view, i, period, &events);
            text_add(&board->page, "</figure>\n");
        }
        plot_free(&events);
    }
}
