#include "plot/script.h"

#include "plot/axis.h"
#include "plot/escape.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Okabe and Ito's colours, which colour-blind readers can tell apart; each has its own symbol. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
static const int symbols[] = {7, 5, 9, 13, 11, 6, 4, 8, 12, 10};

struct panel {
    struct drawing *drawing;
    const struct plot *plot;
    size_t *blocks; /* in the data file so far */
    struct extent x, y, z;
    size_t bar_series, bars_drawn, clauses;
};

static const char *colour_at(unsigned index)
{
    return colours[index % COUNT_OF(colours)];
}

static bool has_range(const struct plot *plot, const struct plot_point *point)
{
    return point->low < point->high && axis_can_show(&plot->y, point->low) &&
           axis_can_show(&plot->y, point->high);
}

static bool is_shown(const struct plot *plot, enum plot_style style, const struct plot_point *point)
{
    if (!axis_can_show(&plot->x, point->x))
        return false;
    if (style == PLOT_BAND)
        return has_range(plot, point);
    return axis_can_show(&plot->y, point->y) &&
           (style != PLOT_CELLS || axis_can_show(&plot->z, point->z));
}

/* The least distance between neighbours, which is the room that a bar has. */
static double bar_room(const struct plot_series *series)
{
    double room = INFINITY;
    for (size_t i = 1; i < series->count; i++)
        if (series->points[i].x != series->points[i - 1].x)
            room = fmin(room, fabs(series->points[i].x - series->points[i - 1].x));
    if (isfinite(room))
        return room;
    return series->count && series->points[0].x != 0 ? fabs(series->points[0].x) / 20 : 1;
}

static void measure_series(struct panel *panel, const struct plot_series *series)
{
    const struct plot *plot = panel->plot;
    bool is_bars = series->style == PLOT_BARS || series->style == PLOT_HISTOGRAM;
    double reach = is_bars ? bar_room(series) / 2 : 0;
    panel->bar_series += series->style == PLOT_BARS;
    for (const struct plot_point *at = series->points; at != series->points + series->count; at++) {
        if (!is_shown(plot, series->style, at))
            continue;
        extent_add(&panel->x, &plot->x, at->x - reach);
        extent_add(&panel->x, &plot->x, at->x + reach);
        if (series->style != PLOT_BAND)
            extent_add(&panel->y, &plot->y, at->y);
        if (series->style == PLOT_CELLS)
            extent_add(&panel->z, &plot->z, at->z);
        if (has_range(plot, at)) {
            extent_add(&panel->y, &plot->y, at->low);
            extent_add(&panel->y, &plot->y, at->high);
        }
    }
}

/* Returns how many points it wrote; without any there is no block. */
static size_t write_block(struct panel *panel, const struct plot_series *series)
{
    struct text *data = &panel->drawing->data;
    size_t written = 0;
    bool is_broken = false;
    for (size_t i = 0; i < series->count; i++) {
        const struct plot_point *at = &series->points[i];
        if (!is_shown(panel->plot, series->style, at)) {
            is_broken = true;
            continue;
        }
        if (written++ == 0)
            text_add(data, "# series: %s\n", series->name);
        else if (is_broken)
            text_add(data, "\n");
        is_broken = false;
        text_add(data, "%.13g %.9g", at->x, at->y);
        if (series->style == PLOT_CELLS)
            text_add(data, " %.9g", at->z);
        else if (has_range(panel->plot, at))
            text_add(data, " %.9g %.9g", at->low, at->high);
        else if (series->style == PLOT_LINE_POINTS || series->style == PLOT_BARS)
            text_add(data, " %.9g %.9g", at->y, at->y);
        text_add(data, "\n");
    }
    if (written)
        text_add(data, "\n\n");
    return written;
}

static void add_file(struct drawing *drawing, const char *extension)
{
    char file[300]; /* gnuplot takes a leading '<' or '|' for a command, hence the "./" */
    snprintf(file, sizeof file, "./%s.%s", drawing->name, extension);
    text_add_gnuplot(&drawing->script, file);
}

static void start_clause(struct panel *panel)
{
    text_add(&panel->drawing->script, panel->clauses++ ? ", \\\n     " : "plot ");
}

static void end_clause(struct panel *panel, const char *title)
{
    text_add(&panel->drawing->script, " title ");
    text_add_gnuplot(&panel->drawing->script, title);
}

PRINTF_LIKE(3)
static void add_clause(struct panel *panel, const char *title, const char *format, ...)
{
    struct text *script = &panel->drawing->script;
    start_clause(panel);
    add_file(panel->drawing, "dat");
    text_add(script, " index %zu using ", *panel->blocks);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(script, format, arguments);
    va_end(arguments);
    end_clause(panel, title);
}

static void draw_bars(struct panel *panel, const struct plot_series *series)
{
    double room = panel->plot->x.name_count ? 1 : bar_room(series);
    double width = 0.8 * room / (double)panel->bar_series;
    double shift = ((double)panel->bars_drawn++ + 0.5) * width - 0.4 * room;
    add_clause(panel, series->name,
               "(($1+%g)/X):($2/Y):(%g/X) with boxes fs solid 0.85 border lc 'white' lc '%s'",
               shift, width, colour_at(series->colour));
    add_clause(panel, "", "(($1+%g)/X):($2/Y):($3/Y):($4/Y) with yerrorbars ps 0 lc 'black'",
               shift);
}

static void draw_cells(struct panel *panel)
{
    add_clause(panel, "", "1:2:(0.5):(0.5):($3/Z) with boxxyerror fs solid noborder lc palette");
    if (panel->plot->x.name_count <= 16 && panel->plot->y.name_count <= 20)
        add_clause(panel, "",
                   "1:2:(sprintf($3/Z < 999 ? '%%.3g' : '%%.0f', $3/Z)):($3 < %g ? 0xffffff : 0) "
                   "with labels font ',9' textcolor rgb variable",
                   0.6 * panel->z.max);
}

static void draw_series(struct panel *panel, const struct plot_series *series)
{
    const char *name = series->name;
    const char *colour = colour_at(series->colour);
    int symbol = symbols[series->colour % COUNT_OF(symbols)];
    switch (series->style) {
    case PLOT_LINE:
    case PLOT_DASHED:
    case PLOT_STEPS:
        add_clause(panel, name, "($1/X):($2/Y) with %s lw 1.6 dt %d lc '%s'",
                   series->style == PLOT_STEPS ? "steps" : "lines",
                   series->style == PLOT_DASHED ? 2 : 1, colour);
        break;
    case PLOT_POINTS:
        add_clause(panel, name, "($1/X):($2/Y) with points pt %d ps %g*P lc '%s'", symbol,
                   series->count > 200 ? 0.5 : 1, colour);
        break;
    case PLOT_LINE_POINTS:
        add_clause(panel, "", "($1/X):($2/Y):($3/Y):($4/Y) with yerrorbars ps 0 lc '%s'", colour);
        add_clause(panel, name, "($1/X):($2/Y) with linespoints lw 1.6 pt %d ps P lc '%s'", symbol,
                   colour);
        break;
    case PLOT_BAND:
        add_clause(
            panel, name,
            "($1/X):($3/Y):($4/Y) with filledcurves fs transparent solid 0.2 noborder lc '%s'",
            colour);
        break;
    case PLOT_BARS:
        draw_bars(panel, series);
        break;
    case PLOT_HISTOGRAM:
        add_clause(panel, name,
                   "($1/X):($2/Y):(%g/X) with boxes fs transparent solid 0.7 noborder lc '%s'",
                   bar_room(series), colour);
        break;
    case PLOT_CELLS:
        draw_cells(panel);
        break;
    case PLOT_RINGS:
        add_clause(panel, name, "($1/X):($2/Y) with points pt %d ps 2.4*P lw 1.5 lc 'black'",
                   series->colour % 2 ? 4 : 6);
        break;
    }
}

/* A line of its own for each colour, so that a mark shows through a later one at the same place. */
static const char *mark_style(unsigned colour)
{
    return colour == PLOT_PURPLE  ? "dt 1 lw 3"
           : colour == PLOT_GREEN ? "dt 3 lw 1.8"
                                  : "dt 2 lw 1.6";
}

static void set_marks(struct panel *panel)
{
    const struct plot *plot = panel->plot;
    for (size_t i = 0; i < plot->mark_count; i++) {
        const struct plot_mark *mark = &plot->marks[i];
        bool is_outside =
            plot->x.min < plot->x.max && (mark->x < plot->x.min || mark->x > plot->x.max);
        if (axis_can_show(&plot->x, mark->x) && !is_outside)
            text_add(&panel->drawing->script,
                     "set arrow from %.13g/X, graph 0 to %.13g/X, graph 1 nohead %s lc '%s'\n",
                     mark->x, mark->x, mark_style(mark->colour), colour_at(mark->colour));
    }
}

static void name_marks(struct panel *panel)
{
    const struct plot_mark *marks = panel->plot->marks;
    for (size_t i = 0; i < panel->plot->mark_count; i++) {
        size_t first = 0;
        while (strcmp(marks[first].name, marks[i].name) != 0)
            first++;
        if (first < i || !*marks[i].name)
            continue;
        start_clause(panel);
        text_add(&panel->drawing->script, "keyentry with lines %s lc '%s'",
                 mark_style(marks[i].colour), colour_at(marks[i].colour));
        end_clause(panel, marks[i].name);
    }
}

static void set_frame(struct panel *panel)
{
    struct text *script = &panel->drawing->script;
    const struct plot *plot = panel->plot;
    text_add(script, "set pointintervalbox 0\n" /* or each whisker gets a white hole */
                     "set border 3 lc '#555555'\nset tics nomirror out scale 0.6, 0\n"
                     "set key below Left reverse samplen 2 width 1 height 1\nset title ");
    text_add_gnuplot(script, plot->title);
    text_add(script, "\n");
    double x = axis_write(script, "x", &plot->x, &panel->x);
    double y = axis_write(script, "y", &plot->y, &panel->y);
    text_add(script, "X = %.9e; Y = %.9e\n", x, y);
    if (panel->z.distinct == 0) {
        text_add(script, "set grid lt 1 lc '#e4e4e4'\n");
        return;
    }
    double z = axis_write(script, "cb", &plot->z, &panel->z);
    text_add(script, "Z = %.9e\nset palette defined (0 '#440154', 1 '#3b528b', 2 '#21918c', ", z);
    text_add(script, "3 '#5ec962', 4 '#fde725')\nset cblabel offset 1\n");
}

static void write_panel(struct panel *panel)
{
    const struct plot *plot = panel->plot;
    struct text *script = &panel->drawing->script;
    for (size_t i = 0; i < plot->series_count; i++)
        if (plot->series[i].count)
            measure_series(panel, &plot->series[i]);
    for (size_t i = 0; i < plot->mark_count; i++)
        extent_add(&panel->x, &plot->x, plot->marks[i].x);
    set_frame(panel);
    set_marks(panel);
    if (panel->y.distinct == 0) {
        text_add(script, "set label 'no data' at graph 0.5, 0.5 center\nplot NaN notitle\n");
        return;
    }
    for (size_t i = 0; i < plot->series_count; i++)
        if (write_block(panel, &plot->series[i])) {
            draw_series(panel, &plot->series[i]);
            ++*panel->blocks;
        }
    name_marks(panel);
    text_add(script, "\n");
}

void drawing_write(struct drawing *drawing, const struct plot *panels, size_t count)
{
    struct text *script = &drawing->script;
    bool is_svg = strcmp(drawing->extension, "svg") == 0;
    text_add(&drawing->data,
             DATA_MARK " or the value of a cell; in bit/s, bytes, seconds or ratios\n");
    text_add(script, SCRIPT_MARK ", to draw it again.\n"
                                 "set encoding utf8\n");
    text_add(script, "set terminal %s size %d,%d noenhanced background 'white' font 'sans,%d'\n",
             is_svg ? "svg dynamic" : "pngcairo", drawing->width,
             drawing->panel_height * (int)count, is_svg ? 14 : 11);
    text_add(script, "P = %g\nset output ", is_svg ? 0.7 : 1);
    add_file(drawing, drawing->extension);
    text_add(script, count > 1 ? "\nset multiplot\n" : "\n");
    size_t blocks = 0;
    for (size_t i = 0; i < count; i++) {
        text_add(script, "reset\n");
        if (count > 1)
            text_add(script, "set size 1, 1./%zu\nset origin 0, %zu./%zu\nset lmargin 11\n", count,
                     count - 1 - i, count);
        write_panel(&(struct panel){drawing, &panels[i], &blocks, .x = EXTENT_EMPTY,
                                    .y = EXTENT_EMPTY, .z = EXTENT_EMPTY});
    }
    text_add(script, "%sunset output\n", count > 1 ? "unset multiplot\n" : "");
}
