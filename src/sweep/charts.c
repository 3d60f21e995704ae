#include "sweep/charts.h"

#include "sweep/advice.h"

#include <stdio.h>
#include <string.h>

enum { KNEE_RING, CLAMPED_RING, MOST_LINES = PLOT_MAX_SERIES / 2 };

/* One variant, and the names of its plots. */
struct sheet {
    struct gallery *gallery;
    const struct results *results;
    size_t variant, number; /* the number is 0 for an only variant */
    char title[sizeof(struct label) * 2 + 2];
    char name[40];
};

static bool tunes_window(const struct results *results)
{
    const char *knob = results->plan->subject->knob;
    return knob && strcmp(knob, "window") == 0;
}

static const char *name_of(struct sheet *sheet, const char *stem)
{
    snprintf(sheet->name, sizeof sheet->name, sheet->number ? "%s-%zu" : "%s", stem, sheet->number);
    return sheet->name;
}

static struct plot_axis main_axis(const struct results *results)
{
    return (struct plot_axis){metric_table[results->plan->subject->key].title,
                              .unit = subject_quantity(results->plan->subject)};
}

/* The mean of `y`, with its range over the repeats, against the mean of `x`. */
static struct plot_point chart_point(const struct results *results, size_t point, enum figure x,
                                     enum figure y)
{
    const struct summary *at = &results->summaries[point];
    return (struct plot_point){at->mean[x], at->mean[y], at->least[y], .high = at->most[y]};
}

/* A series for each value of `lines`, running along the other tuned axis. */
static void add_lines(struct plot *plot, const struct results *results, size_t variant,
                      bool line_per_knob, const enum figure figures[2], enum plot_style style,
                      const char *prefix)
{
    const struct grid_axis *lines = line_per_knob ? results->knob : results->streams;
    const struct grid_axis *along = line_per_knob ? results->streams : results->knob;
    bool is_total = line_per_knob && results->plan->total_window;
    size_t stride = 1 + (axis_length(lines) - 1) / MOST_LINES;
    for (size_t line = 0; line < axis_length(lines); line += stride) {
        char name[PLOT_TEXT_SIZE];
        snprintf(name, sizeof name, "%.12s%s%.16s %s", prefix, is_total ? "total " : "",
                 lines ? lines->name : "", lines ? lines->values[line] : "");
        struct plot_series *series = plot_add_series(plot, style, lines ? name : prefix);
        series->colour = (unsigned)(line / stride);
        for (size_t i = 0; i < axis_length(along); i++) {
            size_t point = line_per_knob ? variant_point(results, variant, i, line)
                                         : variant_point(results, variant, line, i);
            plot_add(series, chart_point(results, point, figures[0], figures[1]));
        }
    }
}

void set_variant_axes(struct plot *plot, const struct results *results)
{
    plot->y = main_axis(results);
    if (!tunes_window(results)) {
        plot->x = (struct plot_axis){"offered rate, all streams", .unit = QUANTITY_RATE};
        plot->y = (struct plot_axis){"loss", .unit = QUANTITY_RATIO};
    } else if (results->streams) {
        plot->x = (struct plot_axis){"streams", .is_logarithmic = true};
    } else {
        plot->x = (struct plot_axis){"window per stream", QUANTITY_SIZE, .is_logarithmic = true};
    }
}

void add_variant_lines(struct plot *plot, const struct results *results, size_t variant,
                       enum plot_style style, const char *prefix)
{
    bool by_streams = tunes_window(results) && results->streams;
    enum figure figures[] = {by_streams ? FIGURE_STREAMS : FIGURE_WINDOW, FIGURE_MAIN};
    if (!tunes_window(results)) {
        figures[0] = FIGURE_OFFERED;
        figures[1] = FIGURE_LOSS;
    }
    add_lines(plot, results, variant, by_streams, figures, style, prefix);
}

static void add_rings(struct plot *plot, const struct sheet *sheet, enum figure x)
{
    const struct results *results = sheet->results;
    struct knee knee;
    struct plot_series *rings = plot_add_series(plot, PLOT_RINGS, "knee");
    rings->colour = KNEE_RING;
    if (find_knee(results, sheet->variant, &knee))
        plot_add(rings, chart_point(results, knee.point, x, FIGURE_MAIN));
    rings = plot_add_series(plot, PLOT_RINGS, "window clamped");
    rings->colour = CLAMPED_RING;
    for (size_t point = 0; point < results->points; point++)
        if (variant_point(results, point, 0, 0) == sheet->variant &&
            results->summaries[point].remarks & REMARK_CLAMPED)
            plot_add(rings, chart_point(results, point, x, FIGURE_MAIN));
}

static void add_per_stream(struct sheet *sheet)
{
    const struct results *results = sheet->results;
    struct plot plot = {sheet->title,
                        {"window per stream", QUANTITY_SIZE, .is_logarithmic = true},
                        .y = {"throughput per stream", QUANTITY_RATE, .is_logarithmic = true}};
    add_lines(&plot, results, sheet->variant, false, (enum figure[]){FIGURE_WINDOW, FIGURE_MAIN},
              PLOT_LINE_POINTS, "");
    size_t stride = 1 + (axis_length(results->streams) - 1) / MOST_LINES;
    double least = INFINITY;
    double most = 0;
    for (size_t line = 0; line < plot.series_count; line++)
        for (size_t i = 0; i < plot.series[line].count; i++) {
            struct plot_point *at = &plot.series[line].points[i];
            size_t point = variant_point(results, sheet->variant, line * stride, i);
            double streams = results->summaries[point].mean[FIGURE_STREAMS];
            *at = (struct plot_point){at->x, at->y / streams, at->low / streams,
                                      .high = at->high / streams};
            least = fmin(least, at->x);
            most = fmax(most, at->x);
        }
    struct knee knee;
    if (find_knee(results, sheet->variant, &knee) && least < most) {
        struct plot_series *line = plot_add_series(&plot, PLOT_DASHED, "window / RTT");
        line->colour = PLOT_BLACK;
        plot_add_point(line, least, 8 * least / knee.rtt_s);
        plot_add_point(line, most, 8 * most / knee.rtt_s);
    }
    gallery_add(sheet->gallery, name_of(sheet, "per-stream"),
                "Throughput per stream against window per stream. A line parallel to the dashed "
                "one is limited by its window; Linux grants up to twice what is asked.",
                &plot, 1);
}

static void add_tcp_sheet(struct sheet *sheet)
{
    const struct results *results = sheet->results;
    struct plot plot = {.title = sheet->title};
    set_variant_axes(&plot, results);
    add_variant_lines(&plot, results, sheet->variant, PLOT_LINE_POINTS, "");
    add_rings(&plot, sheet, results->streams ? FIGURE_STREAMS : FIGURE_WINDOW);
    gallery_add(sheet->gallery, name_of(sheet, "throughput"),
                "Mean throughput. Whiskers span the repeats.", &plot, 1);
    if (results->streams && results->knob)
        add_heat_map(sheet->gallery, results, sheet->variant, name_of(sheet, "heat-map"),
                     sheet->title);
    if (results->knob || results->plan->total_window)
        add_per_stream(sheet);
}

static void add_udp_sheet(struct sheet *sheet)
{
    struct plot plot = {.title = sheet->title};
    set_variant_axes(&plot, sheet->results);
    add_variant_lines(&plot, sheet->results, sheet->variant, PLOT_LINE_POINTS, "");
    gallery_add(sheet->gallery, name_of(sheet, "loss"),
                "Loss against the offered rate. Whiskers span the repeats.", &plot, 1);
    plot.y = main_axis(sheet->results);
    add_lines(&plot, sheet->results, sheet->variant, false,
              (enum figure[]){FIGURE_OFFERED, FIGURE_MAIN}, PLOT_LINE_POINTS, "");
    gallery_add(sheet->gallery, name_of(sheet, "throughput"),
                "Payload delivered against the offered rate.", &plot, 1);
}

/* Every point against its throughput, in a series for each variant. */
static void add_scatter(struct plot *plot, const struct results *results, enum figure figure)
{
    plot->x = main_axis(results);
    for (size_t variant = 0; variant < results->points; variant++) {
        if (!is_variant(results, variant) || plot->series_count == CHARTED_VARIANTS)
            continue;
        struct plot_series *series =
            plot_add_series(plot, PLOT_POINTS, variant_label(results, variant).text);
        for (size_t streams = 0; streams < axis_length(results->streams); streams++)
            for (size_t knob = 0; knob < axis_length(results->knob); knob++)
                plot_add(series,
                         chart_point(results, variant_point(results, variant, streams, knob),
                                     FIGURE_MAIN, figure));
    }
}

static void add_costs(struct gallery *gallery, const struct results *results, const char *title)
{
    struct plot panels[2] = {{title, .y = {"smoothed RTT", .unit = QUANTITY_TIME}},
                             {.y = {.label = "congestion events a second"}}};
    add_scatter(&panels[0], results, FIGURE_SMOOTHED_RTT);
    add_scatter(&panels[1], results, FIGURE_CONGESTION_EVENTS);
    gallery->plotter.panel_height = 360;
    gallery_add(gallery, "congestion", "TCP's round trip and its congestion events at each point.",
                panels, 2);
    panels[0].y = (struct plot_axis){"sender's CPU", .unit = QUANTITY_RATIO};
    panels[1].y = (struct plot_axis){"receiver's CPU", .unit = QUANTITY_RATIO};
    add_scatter(&panels[0], results, FIGURE_SENDER_CPU);
    add_scatter(&panels[1], results, FIGURE_RECEIVER_CPU);
    gallery_add(gallery, "cpu", "Processor time at each point; 100% is one processor.", panels, 2);
    gallery->plotter.panel_height = 0;
}

static size_t best_knob(const struct results *results, size_t variant, size_t streams)
{
    size_t best = variant_point(results, variant, streams, 0);
    for (size_t knob = 1; knob < axis_length(results->knob); knob++) {
        size_t point = variant_point(results, variant, streams, knob);
        double value = results->summaries[point].mean[FIGURE_MAIN];
        if (!isnan(value) && !(value <= results->summaries[best].mean[FIGURE_MAIN]))
            best = point;
    }
    return best;
}

static void add_side_by_side(struct gallery *gallery, const struct results *results,
                             const char *title)
{
    const char *names[GRID_MAX_VALUES] = {""};
    for (size_t i = 0; results->streams && i < results->streams->count; i++)
        names[i] = results->streams->values[i];
    struct plot plot = {title,
                        {results->streams ? "streams" : NULL, .names = names,
                         .name_count = axis_length(results->streams)},
                        .y = main_axis(results)};
    for (size_t variant = 0; variant < results->points; variant++) {
        if (!is_variant(results, variant) || plot.series_count == CHARTED_VARIANTS)
            continue;
        struct plot_series *bars =
            plot_add_series(&plot, PLOT_BARS, variant_label(results, variant).text);
        for (size_t i = 0; i < plot.x.name_count; i++) {
            struct plot_point bar =
                chart_point(results, best_knob(results, variant, i), FIGURE_MAIN, FIGURE_MAIN);
            bar.x = (double)i;
            plot_add(bars, bar);
        }
    }
    gallery_add(gallery, "side-by-side",
                results->knob ? "Side by side, each at its best window or rate." : "Side by side.",
                &plot, 1);
}

void add_charts(struct gallery *gallery, const struct results *results)
{
    struct label title = plan_title(results->plan);
    size_t variants = results->points / axis_length(results->streams) / axis_length(results->knob);
    if (variants > 1 || results->points == 1)
        add_side_by_side(gallery, results, title.text);
    struct sheet sheet = {gallery, .results = results};
    for (; variants < results->points && sheet.variant < results->points; sheet.variant++) {
        if (!is_variant(results, sheet.variant) || sheet.number == CHARTED_VARIANTS)
            continue;
        sheet.number += variants > 1;
        snprintf(sheet.title, sizeof sheet.title, "%s%s%s", title.text, variants > 1 ? ", " : "",
                 variant_label(results, sheet.variant).text);
        (tunes_window(results) ? add_tcp_sheet : add_udp_sheet)(&sheet);
    }
    add_costs(gallery, results, title.text);
}
