#include "plot/probe_plots.h"

#include "base/text.h"
#include "plot/plotter.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PANELS = 3, HISTOGRAM_BINS = 80 };

static const char *const directions[] = {"forward", "reverse"};

struct destination {
    char folder[PATH_MAX], name[NAME_MAX + 1];
    bool is_svg;
};

static bool locate(const char *path, struct destination *to, struct failure *failure)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || (strcmp(dot, ".png") != 0 && strcmp(dot, ".svg") != 0))
        return failure_set(failure, CAUSE_USAGE,
                           "--plot takes a file whose name ends in .png or .svg");
    to->is_svg = strcmp(dot, ".svg") == 0;
    snprintf(to->name, sizeof to->name, "%.*s", (int)(dot - name), name);
    snprintf(to->folder, sizeof to->folder, "%.*s", slash ? (int)MAX(slash - path, 1) : 1,
             slash ? path : ".");
    if (!plotter_takes_name(to->folder, to->name, to->is_svg, failure))
        return false;
    return access(to->folder, W_OK | X_OK) == 0 ||
           failure_set_errno(failure, "cannot write to %s", path);
}

static bool check_path(const char *path, struct failure *failure)
{
    struct destination to;
    return locate(path, &to, failure);
}

PRINTF_LIKE(2) static double number(const sonde_record *record, const char *format, ...)
{
    char key[100];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    double value = NAN;
    sonde_record_number(record, key, &value);
    return value;
}

static size_t length_of(const sonde_record *record, const char *way, const char *list)
{
    char key[100];
    snprintf(key, sizeof key, "%s.%s", way, list);
    return sonde_record_count(record, key);
}

static bool put(const sonde_record *record, const char *path, struct plot *panels, size_t count,
                struct failure *failure)
{
    struct destination to;
    bool ok = locate(path, &to, failure);
    if (ok) {
        const char *source = sonde_record_string(record, "source");
        const char *target = sonde_record_string(record, "target");
        char title[600];
        snprintf(title, sizeof title, "%s from %s to %s", sonde_record_string(record, "probe"),
                 source ? source : "?", target ? target : "?");
        panels[0].title = title;
        struct plotter plotter = {to.folder, to.is_svg, .panel_height = count > 2 ? 300 : 400};
        plotter_add(&plotter, to.name, panels, count);
        ok = plotter_finish(&plotter, failure);
        panels[0].title = NULL;
    }
    for (size_t i = 0; i < count; i++)
        plot_free(&panels[i]);
    return ok;
}

/* A panel for each of `keys`, which are those of a row. */
static void add_course(struct plot *panels, const char *const *keys, const sonde_record *record)
{
    double end = 0;
    for (unsigned way = 0; way < COUNT_OF(directions); way++) {
        const char *name = directions[way];
        size_t rows = length_of(record, name, "intervals");
        for (size_t panel = 0; rows && panel < PANELS; panel++) {
            bool has_key = panel == PANELS - 1;
            struct plot_series *line = plot_add_series(
                &panels[panel], rows > 1 ? PLOT_LINE : PLOT_POINTS, has_key ? name : NULL);
            line->colour = way;
            for (size_t i = 0; i < rows; i++) {
                double to = number(record, "%s.intervals.%zu.end_s", name, i);
                plot_add_point(line, (number(record, "%s.intervals.%zu.start_s", name, i) + to) / 2,
                               number(record, "%s.intervals.%zu.%s", name, i, keys[panel]));
                end = fmax(end, to);
            }
            char words[64];
            snprintf(words, sizeof words, "end of slow start, %s", name);
            plot_add_mark(&panels[panel], number(record, "%s.slow_start_s", name), way,
                          has_key ? words : NULL);
        }
    }
    for (size_t panel = 0; panel < PANELS; panel++)
        panels[panel].x = (struct plot_axis){"time", QUANTITY_TIME, .max = end};
}

static bool draw_tcp(const sonde_record *record, const char *path, struct failure *failure)
{
    struct plot panels[PANELS] = {{.y = {"throughput", .unit = QUANTITY_RATE}},
                                  {.y = {"median RTT", .unit = QUANTITY_TIME}},
                                  {.y = {"congestion window", .unit = QUANTITY_SIZE}}};
    add_course(panels, (const char *[]){"throughput_bps", "rtt_median_s", "cwnd_bytes"}, record);
    return put(record, path, panels, PANELS, failure);
}

static bool draw_udp(const sonde_record *record, const char *path, struct failure *failure)
{
    struct plot panels[PANELS] = {{.y = {"throughput", .unit = QUANTITY_RATE}},
                                  {.y = {.label = "datagrams missing"}},
                                  {.y = {"jitter", .unit = QUANTITY_TIME}}};
    add_course(panels, (const char *[]){"throughput_bps", "missing", "jitter_s"}, record);
    return put(record, path, panels, PANELS, failure);
}

static void add_dispersion(struct plot *plot, const sonde_record *record, unsigned way)
{
    const char *name = directions[way];
    size_t count = length_of(record, name, "gaps_s");
    double *gaps = calloc(count + 1, sizeof *gaps);
    double mean = 0;
    plot->failed |= !gaps;
    for (size_t i = 0; gaps && i < count; i++) {
        gaps[i] = number(record, "%s.gaps_s.%zu", name, i);
        mean += gaps[i] / (double)count;
    }
    double own =
        8 * number(record, "%s.packet_bytes", name) / number(record, "%s.capacity_bps", name);
    if (gaps)
        plot_add_histogram(plot, name, gaps, count, 0, 3 * fmax(own, mean), HISTOGRAM_BINS)
            ->colour = way;
    plot_add_mark(plot, own, way, "serialisation time at the capacity");
    free(gaps);
}

/* A train sent at R above the available rate A leaves one bottleneck of capacity C at
 * R C / (R + C - A). */
static void add_response(struct plot *plot, const sonde_record *record, unsigned way)
{
    const char *name = directions[way];
    double capacity = number(record, "%s.capacity_bps", name);
    double available = number(record, "%s.available_bps", name);
    double most = 0;
    struct plot_series *trains = plot_add_series(plot, PLOT_POINTS, name);
    trains->colour = way;
    for (size_t i = 0; i < length_of(record, name, "trains"); i++) {
        double sent = number(record, "%s.trains.%zu.sent_bps", name, i);
        if (sent > 3 * capacity) /* back to back, and far off the scale */
            continue;
        plot_add_point(trains, sent, sent / number(record, "%s.trains.%zu.arrived_bps", name, i));
        most = fmax(most, sent);
    }
    struct plot_series *model = plot_add_series(plot, PLOT_LINE, "fitted model");
    model->colour = way;
    if (most > 0 && available >= 0) {
        most = fmax(most, available);
        plot_add_point(model, 0, 1);
        plot_add_point(model, available, 1);
        plot_add_point(model, most, (most + capacity - available) / capacity);
    }
    plot_add_mark(plot, available, way, "available");
}

static bool draw_abw(const sonde_record *record, const char *path, struct failure *failure)
{
    struct plot panels[] = {
        {.x = {"dispersion in back-to-back trains", .unit = QUANTITY_TIME}, .y = {.label = "gaps"}},
        {.x = {"input rate of a train", .unit = QUANTITY_RATE},
         .y = {"input rate / output rate", .is_tight = true}}};
    for (unsigned way = 0; way < COUNT_OF(directions); way++)
        if (sonde_record_count(record, directions[way])) {
            add_dispersion(&panels[0], record, way);
            add_response(&panels[1], record, way);
        }
    return put(record, path, panels, COUNT_OF(panels), failure);
}

const struct probe_plot tcp_plot = {"interval", "0.1", check_path, draw_tcp};
const struct probe_plot udp_plot = {"interval", "0.1", check_path, draw_udp};
const struct probe_plot abw_plot = {"trains", NULL, check_path, draw_abw};
