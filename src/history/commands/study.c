#include "history/commands/study.h"

#include "cli/console.h"
#include "history/import/input.h"

#include <stdlib.h>
#include <string.h>

bool is_study_format(const char *text)
{
    return strcmp(text, "text") == 0 || is_jsonl(text);
}

bool is_jsonl(const char *format)
{
    return strcmp(format, "jsonl") == 0;
}

void print_json_line(json_t *object)
{
    char *line = json_to_text(object, false);
    if (line)
        puts(line);
    free(line);
    json_decref(object);
}

const char *main_metric(const struct series *series)
{
    static const char *const metrics[] = {"available_bps", "throughput_bps", "capacity_bps",
                                          "rtt.median_s",  "value",          "rtt.min_s",
                                          "loss_ratio",    "jitter_s",       "rtt.loss_ratio"};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (series_has(series, metrics[i]))
            return metrics[i];
    return NULL;
}

json_t *study_identity(const struct study *study)
{
    json_t *object = json_object();
    if (study->series)
        record_set_series(object, study->series);
    record_set_text(object, study->series ? "metric" : "column", study->metric);
    return object;
}

void study_print_title(const struct study *study)
{
    struct text text = {0};
    if (study->series) {
        text_add_series(&text, study->series);
        text_add(&text, ": ");
    }
    text_add(&text, "%s", study->metric);
    char *title = text_finish(&text);
    puts(title ? title : "");
    free(title);
}

static bool read_csv(struct invocation *call, const char *path, const struct csv_options *options,
                     struct csv_series *csv)
{
    *csv = (struct csv_series){0};
    FILE *file = input_open(path, &call->failure);
    if (!file)
        return false;
    bool is_read = csv_read(file, input_name(path), options, csv, &call->failure);
    fclose(file);
    if (is_read)
        csv_tell_skipped(csv, call->tool, input_name(path));
    return is_read;
}

struct study study_of_csv(const struct csv_series *csv, struct span span)
{
    const struct samples *all = &csv->samples;
    size_t from = 0;
    size_t to = all->count;
    while (from < to && all->times[from] < span.since)
        from++;
    while (from < to && all->times[to - 1] >= span.until)
        to--;
    return (struct study){
        .samples = {all->times + from, all->values + from, all->flags + from, to - from, 0},
        .rows = csv->rows + from,
        .metric = csv->name.text,
        .quantity = csv->quantity};
}

bool study_suits_archive(struct invocation *call)
{
    if (csv_options_are_given(call->options))
        return failure_set(&call->failure, CAUSE_USAGE,
                           "%s is an archive, and options such as --column are for CSV; pick a "
                           "series with --target, --probe or --metric",
                           call->operands[0]);
    return true;
}

bool study_suits_file(struct invocation *call, const char *metric)
{
    const struct selection *selection = &call->selection;
    if (metric || selection->source || selection->target || selection->probe ||
        selection->direction)
        return failure_set(&call->failure, CAUSE_USAGE,
                           "%s is not an archive; in CSV, pick a series with --column and --where",
                           input_name(call->operands[0]));
    return true;
}

static bool has_a_value(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (!isnan(samples->values[i]))
            return true;
    return false;
}

static void each_in_archive(struct invocation *call, const char *metric,
                            void (*visit)(struct invocation *, const struct study *))
{
    struct archive *archive = archive_open(call->operands[0], ARCHIVE_EXISTING, &call->failure);
    struct series_list list = {0};
    struct study study = {0};
    size_t visited = 0;
    if (archive)
        archive_list_series(archive, &call->selection, &list);
    for (size_t i = 0; i < list.count && !has_failed(&call->failure); i++) {
        study.series = &list.items[i];
        study.metric = metric ? metric : main_metric(study.series);
        if (!study.metric ||
            !archive_load(archive, study.series, study.metric, call->selection.span,
                          &study.samples) ||
            !has_a_value(&study.samples))
            continue;
        study.quantity = metric_quantity(study.metric);
        visit(call, &study);
        visited++;
    }
    if (!visited)
        failure_set(&call->failure, CAUSE_INPUT,
                    "no selected series has %s; `sonde-history list` shows what there is",
                    metric ? metric : "figures");
    samples_release(&study.samples);
    series_list_free(&list);
    archive_close(archive);
}

void study_each(struct invocation *call, const char *metric,
                void (*visit)(struct invocation *, const struct study *))
{
    if (is_database(call->operands[0])) {
        if (study_suits_archive(call))
            each_in_archive(call, metric, visit);
        return;
    }
    struct csv_series csv;
    if (read_csv(call, call->operands[0], call->options, &csv) && study_suits_file(call, metric)) {
        struct study study = study_of_csv(&csv, call->selection.span);
        if (study.samples.count)
            visit(call, &study);
        else
            failure_set(&call->failure, CAUSE_INPUT, "no row lies between --since and --until");
    }
    csv_series_free(&csv);
}
