#include "history/import/from_csv.h"

#include "cli/console.h"
#include "history/phrases.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool is_importable_metric(const char *key)
{
    for (size_t i = 0; archive_metric(i); i++)
        if (strcmp(archive_metric(i), key) == 0)
            return strcmp(key, "route") != 0;
    return false;
}

/* A column's unit is never read as bytes. */
static bool suits(const char *key, const struct csv_series *csv)
{
    return (key_quantity(key) == QUANTITY_SIZE ? QUANTITY_NUMBER : key_quantity(key)) ==
           csv->quantity;
}

/* NULL after a failure. A figure in an unknown unit is never stored as bit/s or seconds. */
static const char *choose_metric(const struct csv_series *csv, const char *asked,
                                 struct failure *failure)
{
    static const char *const usual[] = {"value", "throughput_bps", "rtt.median_s", "loss_ratio"};
    if (!asked)
        return is_importable_metric(csv->name.text) && suits(csv->name.text, csv)
                   ? csv->name.text
                   : usual[csv->quantity];
    if (suits(asked, csv) || strcmp(asked, "value") == 0)
        return asked;
    failure_set(failure, CAUSE_INPUT,
                "the unit of '%s' is unknown or does not suit %s; give one like --unit Mbit/s, "
                "--unit ms or --unit %%",
                csv->name.text, asked);
    return NULL;
}

/* It gets no id, so that the same row makes the same record again. */
static json_t *record_of(const struct csv_series *csv, size_t index,
                         const struct csv_destination *to)
{
    json_t *record = json_pack("{si}", "schema", RECORD_SCHEMA);
    record_set_text(record, KEY_PROBE, to->probe ? to->probe : "csv");
    record_set_time(record, KEY_TIME, csv->samples.times[index]);
    record_set_text(record, KEY_SOURCE, to->source);
    record_set_text(record, KEY_TARGET, to->target);
    struct cell column = csv->name;
    for (char *letter = column.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    record_set_text(record, KEY_OPTIONS_COLUMN, column.text);
    const char *direction = to->direction ? to->direction : "forward";
    if (strcmp(direction, "reverse") == 0)
        record_set_flag(record, KEY_OPTIONS_REVERSE, true);
    record_set_text(record, KEY_STATUS, "ok");
    struct failure outcome = {0};
    if (csv->samples.flags[index] & SAMPLE_FAILED)
        failure_set(&outcome, CAUSE_NO_ANSWER, "the file marks this sample as lost");
    else
        json_put_number(strncmp(to->metric, "rtt.", 4) == 0 ? record
                                                            : json_object_at(record, direction),
                        to->metric, csv->samples.values[index]);
    if (csv->samples.flags[index] & SAMPLE_LOWER_BOUND)
        record_set_flag(json_object_at(record, direction), METRIC_LOWER_BOUND, true);
    record_set_outcome(record, &outcome);
    return record;
}

bool import_csv(struct importer *importer, struct source *source, const struct csv_options *options,
                const struct csv_destination *destination)
{
    struct failure failure = {0};
    struct csv_series csv = {0};
    struct csv_destination to = *destination;
    char *text = csv_read_text(source);
    if (text && csv_series_parse(text, source->name, options, &csv, &failure))
        to.metric = choose_metric(&csv, to.metric, &failure);
    free(text);
    bool is_good = true;
    if (has_failed(&failure)) {
        console_message(importer->tool, "%s", failure.message);
        importer->refused++;
    } else {
        csv_report_skipped(&csv, importer->tool, source->name);
        for (size_t i = 0; is_good && i < csv.samples.count; i++)
            if (!isnan(csv.samples.values[i]) || csv.samples.flags[i])
                is_good = importer_add(importer, record_of(&csv, i, &to), NULL);
    }
    csv_series_free(&csv);
    return is_good;
}
