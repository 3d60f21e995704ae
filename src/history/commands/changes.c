#include "history/analysis/changes.h"
#include "history/commands/study.h"

#include <stdlib.h>

struct changes_options {
    struct csv_options csv;
    const char *format, *metric;
    double price;
};

static const struct sonde_option rows[] = {
    {FORMAT_ROW(struct changes_options)},
    {METRIC_ROW(struct changes_options)},
    {"price", .type = OPTION_NUMBER, .offset = offsetof(struct changes_options, price), .min = 1,
     .max = 1e6, .example = "50", .help = "cost of a change (default 8); a higher one finds fewer"},
    CSV_ROWS,
};
static const struct option_table table = OPTION_TABLE(rows, struct changes_options);

static void print_change(const struct study *study, const struct change *change, bool as_json)
{
    nanos time = study->samples.times[change->index];
    size_t row = study->rows ? study->rows[change->index] : change->index;
    if (!as_json) {
        printf("  %s UTC  row %-7zu %12s -> %-12s  spread %s -> %s\n", minute_phrase(time).text,
               row, quantity_phrase(study->quantity, change->before).text,
               quantity_phrase(study->quantity, change->after).text,
               quantity_phrase(study->quantity, change->spread_before).text,
               quantity_phrase(study->quantity, change->spread_after).text);
        return;
    }
    json_t *line = study_identity(study);
    record_set_count(line, KEY_ROW, (int64_t)row);
    record_set_time(line, KEY_TIME, time);
    json_put_number(line, "before", change->before);
    json_put_number(line, "after", change->after);
    json_put_number(line, "spread_before", change->spread_before);
    json_put_number(line, "spread_after", change->spread_after);
    print_json_line(line);
}

static void print_changes(struct invocation *call, const struct study *study)
{
    const struct changes_options *options = call->options;
    bool as_json = is_jsonl(options->format);
    struct changes changes;
    if (!changes_find(&study->samples, options->price > 0 ? options->price : CHANGE_PRICE,
                      &changes)) {
        failure_set_errno(&call->failure, "cannot look for changes");
        return;
    }
    if (!as_json)
        study_print_title(study);
    for (size_t i = 0; i < changes.count; i++)
        print_change(study, &changes.items[i], as_json);
    if (!as_json)
        printf("  %zu change%s in %zu samples\n", changes.count, changes.count == 1 ? "" : "s",
               study->samples.count);
    free(changes.items);
}

static void run(struct invocation *call)
{
    const struct changes_options *options = call->options;
    study_each(call, options->metric, print_changes);
}

const struct command command_changes = {"changes",
                                        "ARCHIVE|FILE",
                                        "find where a series changed its level or its spread",
                                        1,
                                        1,
                                        &table,
                                        .selects = true,
                                        .run = run};
