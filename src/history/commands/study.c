#include "history/commands/study.h"

#include <stdlib.h>
#include <string.h>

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
    static const enum key preferred[] = {
        METRIC_AVAILABLE_BPS,     METRIC_THROUGHPUT_BPS, METRIC_CAPACITY_BPS,
        METRIC_IDLE_RTT_MEDIAN_S, METRIC_VALUE,          METRIC_IDLE_RTT_MIN_S,
        METRIC_LOSS_RATIO,        METRIC_JITTER_S,       METRIC_IDLE_RTT_LOSS_RATIO};
    for (size_t i = 0; i < COUNT_OF(preferred); i++)
        if (series_has(series, key_path(preferred[i])))
            return key_path(preferred[i]);
    return NULL;
}

json_t *study_identity(const struct study *study)
{
    json_t *object = json_object();
    if (study->series)
        record_set_series(object, study->series);
    json_put_text(object, study->series ? "metric" : "column", study->metric);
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

static void each_in_archive(struct invocation *call, struct archive *archive, const char *metric,
                            void (*visit)(struct invocation *, const struct study *))
{
    struct series_list list = {0};
    struct study study = {0};
    size_t visited = 0;
    archive_list_series(archive, &call->selection, &list);
    for (size_t i = 0; i < list.count && !has_failed(&call->failure); i++) {
        study.series = &list.items[i];
        study.metric = metric ? metric : main_metric(study.series);
        if (!study.metric ||
            !archive_load(archive, study.series, study.metric, call->selection.span,
                          &study.samples) ||
            !samples_have_value(&study.samples))
            continue;
        study.quantity = key_quantity(study.metric);
        visit(call, &study);
        visited++;
    }
    if (!visited)
        failure_set(&call->failure, CAUSE_INPUT,
                    "no selected series has %s; `sonde-history list` shows what there is",
                    metric ? metric : "figures");
    samples_release(&study.samples);
    series_list_free(&list);
}

void study_csv(struct invocation *call, const struct study_input *input,
               void (*visit)(struct invocation *, const struct study *))
{
    struct csv_series csv;
    if (csv_series_parse(input->csv, input->name, call->options, &csv, &call->failure)) {
        csv_report_skipped(&csv, call->tool, input->name);
        struct study study = study_of_csv(&csv, call->selection.span);
        if (study.samples.count)
            visit(call, &study);
        else
            failure_set(&call->failure, CAUSE_INPUT, "no row lies between --since and --until");
    }
    csv_series_free(&csv);
}

void study_each(struct invocation *call, const char *metric,
                void (*visit)(struct invocation *, const struct study *))
{
    struct study_input input;
    bool is_open = study_input_open(call, metric, &input);
    if (is_open && input.archive)
        each_in_archive(call, input.archive, metric, visit);
    else if (is_open)
        study_csv(call, &input, visit);
    study_input_close(&input);
}
