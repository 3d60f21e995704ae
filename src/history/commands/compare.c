#include "history/analysis/pairs.h"
#include "history/commands/study.h"
#include "history/passive_match.h"
#include "plot/plotter.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct compare_options {
    struct csv_options csv;
    const char *format, *plot_dir;
    nanos within;
};

static const struct sonde_option rows[] = {
    {FORMAT_ROW(struct compare_options)},
    {"within", .type = OPTION_TIME, .offset = offsetof(struct compare_options, within),
     .max = 30 * 86400, .fallback = "30min", .help = "how far apart the samples of a pair may be"},
    {"plot-dir", .type = OPTION_TEXT, .offset = offsetof(struct compare_options, plot_dir),
     .value = "DIR", .help = "draw a scatter plot of each comparison there"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct compare_options);

/* An operand: PROBE or PROBE:METRIC. */
struct side {
    struct cell probe;
    const char *metric;
};

struct comparison {
    struct invocation *call;
    struct archive *archive;
    struct side sides[2];
    struct plotter plotter;
    size_t count;
};

static void add_plot(struct comparison *comparison, const struct study sides[2],
                     const struct pairing *pairing, const char *name)
{
    char labels[2][CELL_BYTES];
    for (int i = 0; i < 2; i++)
        snprintf(labels[i], sizeof labels[i], "%s%s%s",
                 sides[i].series ? sides[i].series->probe : "", sides[i].series ? " " : "",
                 sides[i].metric);
    struct plot plot = {sides[0].series ? sides[0].series->target : NULL,
                        .x = {labels[0], .unit = sides[0].quantity},
                        .y = {labels[1], .unit = sides[1].quantity}};
    struct plot_series *points = plot_add_series(&plot, PLOT_POINTS, NULL);
    double most = 0;
    for (size_t i = 0; i < pairing->count; i++) {
        plot_add_point(points, pairing->items[i].x, pairing->items[i].y);
        most = fmax(most, pairing->items[i].x);
    }
    if (sides[0].quantity == sides[1].quantity && sides[0].quantity != QUANTITY_NUMBER) {
        struct plot_series *line = plot_add_series(&plot, PLOT_DASHED, "equal");
        plot_add_point(line, 0, 0);
        plot_add_point(line, most, most);
    }
    plotter_add(&comparison->plotter, name, &plot, 1);
    plot_free(&plot);
}

static void print_as_json(const struct study sides[2], const struct pairing *pairing,
                          const char *plot)
{
    json_t *line =
        json_pack("{soso}", "x", study_identity(&sides[0]), "y", study_identity(&sides[1]));
    record_set_count(line, KEY_PAIRS, (int64_t)pairing->count);
    json_put_number(line, "correlation", pairing->correlation);
    json_put_number(line, "rank_correlation", pairing->rank_correlation);
    json_put_number(line, "ratio", pairing->ratio);
    json_put_number(line, "ratio_low", pairing->ratio_low);
    json_put_number(line, "ratio_high", pairing->ratio_high);
    json_put_text(line, "plot", plot);
    print_json_line(line);
}

static void print_as_text(const struct study sides[2], const struct pairing *pairing,
                          const char *plot)
{
    for (int i = 0; i < 2; i++) {
        printf("%c: ", "xy"[i]);
        study_print_title(&sides[i]);
    }
    printf("  %zu pair%s\n", pairing->count, pairing->count == 1 ? "" : "s");
    if (!isnan(pairing->correlation))
        printf("  correlation %.2f, of ranks %.2f\n", pairing->correlation,
               pairing->rank_correlation);
    else
        puts("  no correlation: it takes three pairs, and figures that vary");
    if (!isnan(pairing->ratio))
        printf("  y / x: median %.3g, quartiles %.3g to %.3g\n", pairing->ratio, pairing->ratio_low,
               pairing->ratio_high);
    if (plot)
        printf("  plot: %s\n", plot);
}

static void compare(struct comparison *comparison, const struct study sides[2])
{
    const struct compare_options *options = comparison->call->options;
    struct pairing pairing;
    if (!pairing_find(&sides[0].samples, &sides[1].samples, options->within, &pairing)) {
        failure_set_errno(&comparison->call->failure, "cannot compare");
    } else if (pairing.count > 0) {
        char name[48];
        snprintf(name, sizeof name, "compare-%zu", ++comparison->count);
        if (options->plot_dir)
            add_plot(comparison, sides, &pairing, name);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.png", options->plot_dir ? options->plot_dir : "", name);
        (is_jsonl(options->format) ? print_as_json : print_as_text)(
            sides, &pairing, options->plot_dir ? path : NULL);
    }
    free(pairing.items);
}

static void compare_columns(struct comparison *comparison, const struct study_input *input)
{
    struct invocation *call = comparison->call;
    struct csv_options options = *(const struct csv_options *)call->options;
    struct csv_series columns[2] = {0};
    bool is_good = true;
    for (int i = 0; is_good && i < 2; i++) {
        options.column = call->operands[1 + i];
        is_good = csv_series_parse(input->csv, input->name, &options, &columns[i], &call->failure);
    }
    if (is_good) {
        csv_report_skipped(&columns[0], call->tool, input->name);
        compare(comparison, (struct study[]){study_of_csv(&columns[0], call->selection.span),
                                             study_of_csv(&columns[1], call->selection.span)});
    }
    csv_series_free(&columns[0]);
    csv_series_free(&columns[1]);
}

static bool load_side(struct comparison *comparison, int side, const struct series *series,
                      struct study *study)
{
    const char *metric = comparison->sides[side].metric;
    study->series = series;
    study->metric = metric ? metric : main_metric(series);
    study->quantity = study->metric ? key_quantity(study->metric) : QUANTITY_NUMBER;
    if (!study->metric || !archive_load(comparison->archive, series, study->metric,
                                        comparison->call->selection.span, &study->samples))
        return false;
    /* Only a rate is a lower bound. */
    for (size_t i = 0; study->quantity != QUANTITY_RATE && i < study->samples.count; i++)
        study->samples.flags[i] &= (uint8_t)~SAMPLE_LOWER_BOUND;
    return true;
}

static void compare_with_passive(struct comparison *comparison, int side, struct study sides[2])
{
    const struct series *active = sides[1 - side].series;
    struct series passive = *active;
    passive.probe = comparison->sides[side].probe.text;
    passive.options = (char[]){""};
    const char *metric = comparison->sides[side].metric;
    sides[side].series = &passive;
    sides[side].metric = metric ? metric : "throughput_bps";
    sides[side].quantity = key_quantity(sides[side].metric);
    if (passive_load(comparison->archive, active, sides[side].metric,
                     comparison->call->selection.span, &sides[side].samples,
                     &comparison->call->failure))
        compare(comparison, sides);
    sides[side].series = NULL;
}

/* Imported series may lack a source or a family. */
static bool agree(const char *one, const char *other)
{
    return !*one || !*other || strcmp(one, other) == 0;
}

static bool is_counterpart(const struct comparison *comparison, const struct series *x,
                           const struct series *y)
{
    const struct side *sides = comparison->sides;
    bool is_same_thing = strcmp(comparison->call->operands[1], comparison->call->operands[2]) == 0;
    return strcmp(y->probe, sides[1].probe.text) == 0 && (!is_same_thing || x < y) &&
           agree(x->source, y->source) && strcmp(x->target, y->target) == 0 &&
           strcmp(x->direction, y->direction) == 0 && agree(x->family, y->family);
}

static void compare_series(struct comparison *comparison, const struct series_list *list)
{
    bool is_passive[2];
    for (int i = 0; i < 2; i++)
        is_passive[i] = strcmp(comparison->sides[i].probe.text, PASSIVE_PROBE) == 0;
    int lead = is_passive[0] && !is_passive[1];
    struct study sides[2] = {0};
    for (size_t i = 0; i < list->count && !has_failed(&comparison->call->failure); i++) {
        const struct series *series = &list->items[i];
        if (strcmp(series->probe, comparison->sides[lead].probe.text) != 0 ||
            !load_side(comparison, lead, series, &sides[lead]))
            continue;
        if (is_passive[0] != is_passive[1]) {
            compare_with_passive(comparison, 1 - lead, sides);
            continue;
        }
        for (size_t j = 0; j < list->count; j++)
            if (is_counterpart(comparison, series, &list->items[j]) &&
                load_side(comparison, 1, &list->items[j], &sides[1]))
                compare(comparison, sides);
    }
    samples_release(&sides[0].samples);
    samples_release(&sides[1].samples);
}

static bool has_probe(struct invocation *call, const struct series_list *list, const char *probe)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].probe, probe) == 0)
            return true;
    return failure_set(
        &call->failure, CAUSE_INPUT,
        "there are no records of a probe '%s'; `sonde-history list` shows what there is", probe);
}

static void compare_probes(struct comparison *comparison)
{
    struct invocation *call = comparison->call;
    for (int i = 0; i < 2; i++) {
        struct side *side = &comparison->sides[i];
        const char *colon = strchr(call->operands[1 + i], ':');
        text_copy_printable(side->probe.text, CELL_BYTES, call->operands[1 + i]);
        side->probe.text[strcspn(side->probe.text, ":")] = '\0';
        side->metric = colon ? colon + 1 : NULL;
    }
    struct series_list list;
    if (archive_list_series(comparison->archive, NULL, &list) &&
        has_probe(call, &list, comparison->sides[0].probe.text) &&
        has_probe(call, &list, comparison->sides[1].probe.text)) {
        series_list_free(&list);
        if (archive_list_series(comparison->archive, &call->selection, &list))
            compare_series(comparison, &list);
    }
    series_list_free(&list);
}

static void compare_input(struct invocation *call, const struct study_input *input)
{
    const struct compare_options *options = call->options;
    struct comparison comparison = {call, input->archive, .plotter.folder = options->plot_dir};
    if (options->plot_dir && mkdir(options->plot_dir, 0777) != 0 && errno != EEXIST)
        failure_set_errno(&call->failure, "cannot make the folder %s", options->plot_dir);
    else if (input->archive)
        compare_probes(&comparison);
    else
        compare_columns(&comparison, input);
    if (comparison.count == 0)
        failure_set(&call->failure, CAUSE_INPUT,
                    "no path has samples of both %s and %s within %s of each other, lower bounds "
                    "aside; --within allows more",
                    call->operands[1], call->operands[2],
                    time_phrase(nanos_to_seconds(options->within)).text);
    else if (options->plot_dir)
        plotter_finish(&comparison.plotter, &call->failure);
}

static void run(struct invocation *call)
{
    const struct compare_options *options = call->options;
    struct study_input input = {0};
    if (options->csv.column || call->selection.probe)
        failure_set(&call->failure, CAUSE_USAGE, "name the two columns or probes as X and Y");
    else if (study_input_open(call, NULL, &input))
        compare_input(call, &input);
    study_input_close(&input);
}

const struct command command_compare = {"compare",
                                        "ARCHIVE|FILE X Y",
                                        "put two probes of a path, or two columns, side by side",
                                        3,
                                        3,
                                        &table,
                                        .selects = true,
                                        .run = run};
