#include "plot/plot.h"

#include "base/array.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

struct plot_series *plot_add_series(struct plot *plot, enum plot_style style, const char *name)
{
    if (plot->series_count == PLOT_MAX_SERIES) {
        plot->failed = true;
        return &plot->series[PLOT_MAX_SERIES - 1];
    }
    struct plot_series *series = &plot->series[plot->series_count];
    *series = (struct plot_series){.style = style, .colour = (unsigned)plot->series_count++};
    text_copy_printable(series->name, sizeof series->name, name);
    return series;
}

void plot_add(struct plot_series *series, struct plot_point point)
{
    struct plot_point *last = ARRAY_APPEND(series->points, series->count);
    series->failed |= !last;
    if (last)
        *last = point;
}

void plot_add_point(struct plot_series *series, double x, double y)
{
    plot_add(series, (struct plot_point){.x = x, .y = y});
}

void plot_add_mark(struct plot *plot, double x, unsigned colour, const char *name)
{
    if (!isfinite(x))
        return;
    struct plot_mark *mark = ARRAY_APPEND(plot->marks, plot->mark_count);
    plot->failed |= !mark;
    if (!mark)
        return;
    *mark = (struct plot_mark){.x = x, .colour = colour};
    text_copy_printable(mark->name, sizeof mark->name, name);
}

struct plot_series *plot_add_histogram(struct plot *plot, const char *name, const double *values,
                                       size_t count, double low, double high, size_t bins)
{
    struct plot_series *series = plot_add_series(plot, PLOT_HISTOGRAM, name);
    if (!(low <= high) || !isfinite(high - low) || count == 0 || bins == 0)
        return series;
    bins = low < high ? bins : 1;
    double width = (high - low) / (double)bins;
    for (size_t i = 0; i < bins; i++)
        plot_add_point(series, low + ((double)i + 0.5) * width, 0);
    for (size_t i = 0; i < count && !series->failed; i++)
        if (values[i] >= low && values[i] <= high) {
            size_t bin = width > 0 ? (size_t)((values[i] - low) / width) : 0;
            series->points[MIN(bin, bins - 1)].y++;
        }
    return series;
}

bool plot_has_failed(const struct plot *plot)
{
    bool failed = plot->failed;
    for (size_t i = 0; i < plot->series_count; i++)
        failed |= plot->series[i].failed;
    return failed;
}

void plot_free(struct plot *plot)
{
    for (size_t i = 0; i < plot->series_count; i++)
        free(plot->series[i].points);
    free(plot->marks);
    plot->marks = NULL;
    plot->series_count = plot->mark_count = 0;
}
