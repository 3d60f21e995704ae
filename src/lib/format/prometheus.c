/* Prometheus's text exposition: gauges in base units, without timestamps. */
#include "format/format.h"

#include "format/fields.h"

#include <stdio.h>
#include <string.h>

/* The samples of a metric have to stand together, so they are gathered first:
 * `families` is {name: {"help": text, "samples": {labels: value}}}. */
struct gatherer {
    json_t *families;
    const json_t *record;
    const char *series; /* the labels that all of this record's samples have */
    bool failed;
};

struct sample {
    const char *name, *help;
    const char *labels[3][2]; /* further names and values; a NULL value is left out */
    double value;
};

static void add_label(struct text *text, const char *name, const char *value)
{
    if (!value)
        return;
    text_add(text, "%s%s=", text->length ? "," : "", name);
    text_add_quoted(text, value);
}

static void gather(struct gatherer *gatherer, const struct sample *sample)
{
    struct text labels = {0};
    text_add(&labels, "%s", gatherer->series);
    for (size_t i = 0; i < COUNT_OF(sample->labels); i++)
        add_label(&labels, sample->labels[i][0], sample->labels[i][1]);
    json_t *family = json_object_at(gatherer->families, sample->name);
    json_put_text(family, "help", sample->help);
    char *key = text_finish(&labels);
    gatherer->failed |=
        json_object_set_new(json_object_at(family, "samples"), key, json_real(sample->value)) != 0;
    free(key);
}

/* Returns what the record's value is multiplied by. */
static double name_metric(const struct field *field, const char *probe, char *name, size_t size)
{
    static const struct {
        const char *ours, *theirs;
        double scale;
    } units[] = {{"bps", "bytes_per_second", 1.0 / 8},
                 {"s", "seconds", 1},
                 /* These endings are kept for counters and histograms. */
                 {"count", "count_value", 1},
                 {"total", "total_value", 1},
                 {"sum", "sum_value", 1}};
    /* A probe's own metrics bear its name, since one metric can have only one help text. */
    const char *group = field->metric->probes == EVERY_PROBE ? "" : probe;
    if (strncmp(field->key, "rtt.", 4) == 0)
        group = "idle";
    size_t kept = strlen(field->key);
    const char *ending = field->metric->traits & TRAIT_TEXT ? "_info" : "";
    double scale = 1;
    for (size_t i = 0; !*ending && i < COUNT_OF(units); i++)
        if (key_ends_in(field->key, units[i].ours)) {
            kept -= strlen(units[i].ours);
            ending = units[i].theirs;
            scale = units[i].scale;
        }
    snprintf(name, size, "sonde_%s%s%.*s%s", group, *group ? "_" : "", (int)kept, field->key,
             ending);
    make_identifier(name);
    return scale;
}

static void gather_field(struct gatherer *gatherer, const struct field *field,
                         enum direction direction)
{
    const json_t *record = gatherer->record;
    const json_t *value = field_value(field, record, direction);
    if (!value)
        return;
    char name[200];
    char help[200];
    double scale = name_metric(field, record_text(record, KEY_PROBE), name, sizeof name);
    snprintf(help, sizeof help, "%s%s", field->metric->help,
             field->is_average ? "; moving average" : "");
    double number = json_is_number(value) ? json_number_value(value) : !json_is_false(value);
    gather(gatherer, &(struct sample){name,
                                      help,
                                      {{"family", record_text(record, KEY_FAMILY)},
                                       {"direction", direction_name(direction)},
                                       {"value", json_string_value(value)}},
                                      number * scale});
}

static void gather_outcome(struct gatherer *gatherer)
{
    const json_t *record = gatherer->record;
    gather(gatherer, &(struct sample){"sonde_success", "1 if the probe measured all it was asked",
                                      .value = record_status(record) == SONDE_OK});
    nanos time = 0;
    if (record_time(record, KEY_TIME, &time))
        gather(gatherer,
               &(struct sample){"sonde_last_run_timestamp_seconds", "When the probe last started",
                                .value = nanos_to_seconds(time)});
    const char *code = record_text(record, KEY_ERROR_CODE);
    if (code)
        gather(gatherer,
               &(struct sample){"sonde_error_info", "Why the probe failed", {{"code", code}}, 1});

    json_each (index, finding, record_get(record, KEY_FINDINGS))
        gather(gatherer, &(struct sample){"sonde_finding_info",
                                          "What the probe found on the path or its hosts",
                                          {{"direction", record_text(finding, KEY_DIRECTION)},
                                           {"code", record_text(finding, KEY_CODE)}},
                                          1});
}

static char *series_labels(const json_t *record)
{
    struct text labels = {0};
    add_label(&labels, "probe", record_text(record, KEY_PROBE));
    json_t *tags = record_tags(record, layout_find(record_text(record, KEY_PROBE)));
    json_each_member (name, value, tags)
        add_label(&labels, name, json_string_value(value));
    json_decref(tags);
    return text_finish(&labels);
}

static void gather_record(struct gatherer *gatherer)
{
    const struct layout *layout = layout_find(record_text(gatherer->record, KEY_PROBE));
    gather_outcome(gatherer);
    for (struct field field = {0}; field_next(layout, &field);)
        for (enum direction direction = FORWARD; direction <= DIRECTIONS; direction++)
            if ((direction == DIRECTIONS) == !!(field.metric->traits & TRAIT_OF_RECORD))
                gather_field(gatherer, &field, direction);
}

static void add_family(struct text *text, const char *name, const json_t *family)
{
    text_add(text, "# HELP %s %s\n# TYPE %s gauge\n", name, json_text_at(family, "help"), name);
    json_each_member (labels, value, json_at(family, "samples")) {
        text_add(text, "%s{%s} ", name, labels);
        text_add_number(text, value);
        text_add(text, "\n");
    }
}

/* Releases them too. */
static void add_families(struct text *text, struct gatherer *gatherer)
{
    json_each_member (name, family, gatherer->families)
        add_family(text, name, family);
    text->failed |= gatherer->failed;
    json_decref(gatherer->families);
}

/* {labels: the last record that has them} */
static json_t *latest_of_each_series(const json_t *records, bool *failed)
{
    json_t *latest = json_object();
    bool is_list = json_is_array(records);
    for (size_t i = 0; i < (is_list ? json_array_size(records) : 1); i++) {
        json_t *record = is_list ? json_array_get(records, i) : (json_t *)records;
        char *series = series_labels(record);
        *failed |= json_object_set(latest, series, record) != 0;
        free(series);
    }
    return latest;
}

void write_prometheus(struct text *text, const json_t *records)
{
    struct gatherer gatherer = {.families = json_object()};
    json_t *latest = latest_of_each_series(records, &gatherer.failed);
    json_object_foreach (latest, gatherer.series, gatherer.record)
        gather_record(&gatherer);
    add_families(text, &gatherer);
    json_decref(latest);
}

static void gather_alarms(struct gatherer *gatherer, const json_t *state)
{
    const char *direction = json_text_at(state, "direction");
    const json_t *alarms = json_at(state, "alarms");
    gather(gatherer, &(struct sample){"sonde_alarm",
                                      "1 while the series has an alarm",
                                      {{"direction", direction}},
                                      json_array_size(alarms) > 0});
    json_each (index, metric, alarms)
        gather(gatherer,
               &(struct sample){"sonde_alarm_info",
                                "The figure that an alarm is about",
                                {{"direction", direction}, {"value", json_string_value(metric)}},
                                1});
}

void write_prometheus_states(struct text *text, const json_t *states)
{
    struct gatherer gatherer = {.families = json_object()};
    json_t *records = json_array();
    json_each (index, state, states) {
        json_t *record = json_at(state, "record");
        char *series = series_labels(record);
        gatherer.failed |= !series || json_array_append(records, record) != 0;
        gatherer.series = series;
        if (series)
            gather_alarms(&gatherer, state);
        free(series);
    }
    write_prometheus(text, records);
    json_decref(records);
    add_families(text, &gatherer);
}
