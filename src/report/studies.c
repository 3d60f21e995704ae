/* The small plots of a series' headline: forecast, daily profile, histogram and scatter. */
#include "report/pages.h"

#include "history/analysis/forecast.h"
#include "history/analysis/pairs.h"
#include "report/columns.h"
#include "stats/quantile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 10,
    MOST_BINS = 40,
    MOST_DOTS = 1000,
    FORECAST_HOURS = 24,
    CAPTION_BYTES = 300
};

static struct plot_axis axis_of(const struct metric *shown)
{
    return (struct plot_axis){shown->title, .unit = shown_quantity(shown)};
}

static void show(struct drawing_board *board, const struct view *view, const char *suffix,
                 struct plot *plot, const char *caption)
{
    struct file_name name = view_file(board->path, view, suffix);
    board->plotter.width = NARROW_PICTURE;
    board->plotter.panel_height = 380;
    plotter_add(&board->plotter, name.text, plot, 1);
    html_figure(&board->page, name.text, "svg", caption);
    plot_free(plot);
}

static void draw_forecast(struct drawing_board *board, const struct view *view)
{
    const struct samples *samples = &view->samples[0];
    struct forecast forecast;
    if (!forecast_make(samples, FORECAST_HOURS, &forecast, &(struct failure){0}))
        return;
    struct plot plot = {"forecast", .x = {.label = "", .unit = QUANTITY_DATE},
                        .y = axis_of(view->shown[0])};
    struct plot_series *past = plot_add_series(&plot, PLOT_LINE, "measured");
    struct plot_series *band = plot_add_series(&plot, PLOT_BAND, NULL);
    struct plot_series *ahead = plot_add_series(&plot, PLOT_LINE, "forecast");
    ahead->colour = band->colour;
    struct columns columns;
    struct span recent = {last_time(samples) - 3 * DAY, last_time(samples) + 1};
    plot.failed |= !columns_make((struct readings){.values = samples}, recent, 200, &columns);
    for (const struct column *at = columns.items; at != columns.items + columns.count; at++) {
        if (at->follows_gap)
            plot_add_point(past, at->time_s, NAN);
        plot_add_point(past, at->time_s, at->median > columns.ceiling ? NAN : at->median);
    }
    free(columns.items);
    for (size_t i = 0; i < forecast.count; i++) {
        struct plot_point point = {nanos_to_seconds(forecast.hours[i].time + HOUR / 2),
                                   forecast.hours[i].value, forecast.hours[i].low,
                                   forecast.hours[i].high, 0};
        plot_add(band, point);
        plot_add(ahead, point);
    }
    char caption[CAPTION_BYTES];
    snprintf(
        caption, sizeof caption,
        "The last three days, and a forecast of hourly medians (%s). In a back-test it was off "
        "by %s on average, and its band held %s of the hours.",
        forecast_method_name(forecast.method),
        quantity_phrase(shown_quantity(view->shown[0]), forecast.error).text,
        percent_phrase(forecast.coverage).text);
    show(board, view, "-forecast", &plot, caption);
}

static void draw_daily(struct drawing_board *board, const struct view *view)
{
    const struct daily *daily = &view->daily;
    if (isnan(daily->amplitude))
        return;
    struct plot plot = {"daily profile", .x = {"hour of the day, UTC", .max = DAY_HOURS},
                        .y = axis_of(view->shown[0])};
    struct plot_series *hours = plot_add_series(&plot, PLOT_LINE_POINTS, NULL);
    for (size_t i = 0; i < DAY_HOURS; i++)
        plot_add(hours, (struct plot_point){(double)i + 0.5, daily->hours[i].median,
                                            daily->hours[i].low, daily->hours[i].high, 0});
    char caption[CAPTION_BYTES];
    int length = snprintf(caption, sizeof caption, "Medians and quartiles.");
    if (isfinite(daily->profile_share))
        snprintf(caption + length, sizeof caption - (size_t)length,
                 " The time of day explains %.0f%% of the variation.", 100 * daily->profile_share);
    show(board, view, "-daily", &plot, caption);
}

static void draw_histogram(struct drawing_board *board, const struct view *view)
{
    const struct samples *samples = &view->samples[0];
    const struct metric *shown = view->shown[0];
    double *values = calloc(samples->count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; values && i < samples->count; i++)
        if (!isnan(samples->values[i]) && !(samples->flags[i] & SAMPLE_LOWER_BOUND))
            values[count++] = samples->values[i];
    double low = count ? quantile(values, count, count < 200 ? 0 : 0.005) : NAN;
    double high = count ? quantile(values, count, count < 200 ? 1 : 0.995) : NAN;
    double ceiling = outlier_ceiling(values, count);
    high = MIN(high, ceiling);
    if (count >= FEWEST_SAMPLES && low < high) {
        struct plot plot = {"histogram", .x = axis_of(shown), .y = {.label = "samples"}};
        plot_add_histogram(&plot, NULL, values, count, low, high, MIN(count / 2, MOST_BINS));
        char caption[CAPTION_BYTES];
        snprintf(caption, sizeof caption, "%sThe median is %s.",
                 high == ceiling ? "Without outliers. "
                 : count < 200   ? ""
                                 : "The middle 99% of the samples. ",
                 quantity_phrase(shown_quantity(shown), quantile(values, count, 0.5)).text);
        show(board, view, "-histogram", &plot, caption);
    }
    free(values);
}

/* Against another series' rate, or else against its own last metric. */
static void draw_scatter(struct drawing_board *board, const struct view *view,
                         const struct view *partner)
{
    const struct view *other = partner ? partner : view;
    size_t metric = partner ? 0 : view->count - 1;
    struct pairing pairs = {0};
    if ((partner || metric > 0) &&
        pairing_find(&other->samples[metric], &view->samples[0], HOUR / 2, &pairs) &&
        pairs.count >= FEWEST_SAMPLES && isfinite(pairs.correlation)) {
        struct plot plot = {"scatter", .x = axis_of(other->shown[metric]),
                            .y = axis_of(view->shown[0])};
        struct plot_series *dots = plot_add_series(&plot, PLOT_POINTS, NULL);
        size_t count = MIN(pairs.count, MOST_DOTS);
        double most_x =
            outlier_ceiling(other->samples[metric].values, other->samples[metric].count);
        double most_y = outlier_ceiling(view->samples[0].values, view->samples[0].count);
        for (size_t i = 0; i < count; i++) {
            const struct sample_pair *pair = &pairs.items[i * pairs.count / count];
            if (pair->x <= most_x && pair->y <= most_y)
                plot_add_point(dots, pair->x, pair->y);
        }
        char caption[CAPTION_BYTES];
        snprintf(caption, sizeof caption, "Against the %s of %s: correlation %.2f over %zu pairs.",
                 other->shown[metric]->title, other->name.text, pairs.correlation, pairs.count);
        show(board, view, "-scatter", &plot, caption);
    }
    free(pairs.items);
}

void draw_studies(struct drawing_board *board, const struct view *view, const struct view *partner)
{
    bool is_count = view->count && shown_quantity(view->shown[0]) == QUANTITY_NUMBER &&
                    strcmp(view->shown[0]->key, "value") != 0;
    if (view->count == 0 || is_count || view->samples[0].count < FEWEST_SAMPLES)
        return;
    text_add(&board->page,
             "<details><summary>Distribution and patterns</summary><div class=\"studies\">\n");
    draw_forecast(board, view);
    draw_daily(board, view);
    draw_histogram(board, view);
    draw_scatter(board, view, partner);
    text_add(&board->page, "</div></details>\n");
}
