#include "base/units.h"
#include "sweep/charts.h"

enum { MOST_ROWS = 48 };

/* The distinct total windows, in rising order; INFINITY stands for autotuning. */
struct rows {
    double totals[MOST_ROWS];
    size_t count;
};

/* Products of streams and windows seldom line up, so they go to the nearest power of two. Totals
 * that were asked for stay as they are. */
static double total_window(const struct results *results, size_t point)
{
    const double *mean = results->summaries[point].mean;
    double total = mean[FIGURE_STREAMS] * mean[FIGURE_WINDOW];
    if (isnan(total))
        return INFINITY;
    if (results->plan->total_window &&
        parse_size(grid_value(&results->plan->grid, point, results->knob), &total))
        return total;
    return exp2(round(log2(total)));
}

static size_t find_row(struct rows *rows, double total)
{
    size_t row = 0;
    while (row < rows->count && rows->totals[row] < total)
        row++;
    if ((row < rows->count && rows->totals[row] == total) || rows->count == MOST_ROWS)
        return MIN(row, MOST_ROWS - 1);
    for (size_t i = rows->count++; i > row; i--)
        rows->totals[i] = rows->totals[i - 1];
    rows->totals[row] = total;
    return row;
}

/* Where two windows share a row, the cell shows the better. */
static void add_column(struct plot_series *cells, struct rows *rows, const struct results *results,
                       size_t variant, size_t streams)
{
    double best[MOST_ROWS] = {0};
    for (size_t knob = 0; knob < results->knob->count; knob++) {
        size_t point = variant_point(results, variant, streams, knob);
        if (!results->summaries[point].measured)
            continue;
        size_t row = find_row(rows, total_window(results, point));
        best[row] = fmax(best[row], results->summaries[point].mean[FIGURE_MAIN]);
    }
    for (size_t row = 0; cells && row < rows->count; row++)
        if (best[row] > 0)
            plot_add(cells, (struct plot_point){(double)streams, (double)row, .z = best[row]});
}

void add_heat_map(struct gallery *gallery, const struct results *results, size_t variant,
                  const char *name, const char *title)
{
    struct rows rows = {0};
    const char *columns[GRID_MAX_VALUES];
    for (size_t i = 0; i < results->streams->count; i++) {
        columns[i] = results->streams->values[i];
        add_column(NULL, &rows, results, variant, i);
    }
    struct phrase phrases[MOST_ROWS];
    const char *names[MOST_ROWS];
    for (size_t i = 0; i < rows.count; i++) {
        phrases[i] = size_phrase(rows.totals[i]);
        names[i] = isinf(rows.totals[i]) ? GRID_AUTO : phrases[i].text;
    }
    struct plot plot = {title,
                        {"streams", .names = columns, .name_count = results->streams->count},
                        {"total window", .names = names, .name_count = rows.count},
                        .z = {"throughput", .unit = QUANTITY_RATE}};
    struct plot_series *cells = plot_add_series(&plot, PLOT_CELLS, NULL);
    for (size_t i = 0; i < results->streams->count; i++)
        add_column(cells, &rows, results, variant, i);
    gallery_add(gallery, name,
                results->plan->total_window
                    ? "Throughput over total window and streams."
                    : "Throughput over streams and total window, to the nearest power of two.",
                &plot, 1);
}
