#include "record/format_fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct metric common[] = {
    {"elapsed_s", "Length of the measurement", METRIC_OF_RECORD},
    {"queued_s", "Wait in the server's queue", METRIC_OF_RECORD},
    {"rtt.min_s", "Least round trip of the idle path", METRIC_OF_RECORD},
    {"rtt.median_s", "Median round trip of the idle path", METRIC_OF_RECORD},
    {"rtt.p95_s", "95th percentile of the idle path's round trip", METRIC_OF_RECORD},
    {"rtt.max_s", "Longest round trip of the idle path", METRIC_OF_RECORD},
    {"rtt.loss_ratio", "Share of round trips lost on the idle path", METRIC_OF_RECORD},
    {"lower_bound", "1 if a host, not the path, set the figures", 0},
};

static bool is_common(const struct metric *metric)
{
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (strcmp(metric->key, common[i].key) == 0)
            return true;
    return false;
}

bool field_next(const struct layout *layout, struct field *field)
{
    size_t own = layout ? layout->metric_count : 0;
    while (field->next < COUNT_OF(common) + 2 * own) {
        size_t index = field->next++;
        field->is_common = index < COUNT_OF(common);
        field->is_average = index >= COUNT_OF(common) + own;
        const struct metric *metric =
            field->is_common ? &common[index] : &layout->metrics[(index - COUNT_OF(common)) % own];
        if (field->is_average ? !(metric->traits & METRIC_AVERAGED)
                              : !field->is_common && is_common(metric))
            continue;
        snprintf(field->key, sizeof field->key, "%s%s", field->is_average ? "average." : "",
                 metric->key);
        field->help = metric->help;
        field->traits = metric->traits;
        return true;
    }
    return false;
}

const json_t *field_value(const struct field *field, const json_t *record, enum direction direction)
{
    const json_t *holder = record;
    if (!(field->traits & METRIC_OF_RECORD))
        holder = direction == DIRECTIONS ? NULL : record_get(record, direction_name(direction));
    const json_t *value = record_get(holder, field->key);
    if (field->traits & METRIC_LABEL)
        return json_is_string(value) ? value : NULL;
    return json_is_number(value) || json_is_boolean(value) ? value : NULL;
}

bool record_has_row(const json_t *record, enum direction direction)
{
    bool has[] = {json_is_object(record_get(record, direction_name(FORWARD))),
                  json_is_object(record_get(record, direction_name(REVERSE)))};
    return direction == DIRECTIONS ? !has[FORWARD] && !has[REVERSE] : has[direction];
}

void make_identifier(char *name)
{
    static const char kept[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    while (*(name += strspn(name, kept)))
        *name++ = '_';
}

static bool is_reserved(const char *name, const struct layout *layout)
{
    /* Sonde's own tags and fields, then those that mean something to Prometheus or InfluxDB. */
    static const char *const names[] = {"probe",  "source",   "target",  "options",    "direction",
                                        "family", "code",     "value",   "id",         "group",
                                        "status", "findings", "success", "error_code", "message",
                                        "time",   "job",      "le",      "instance",   "quantile"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    for (struct field field = {0}; field_next(layout, &field);)
        if (strcmp(name, field.key) == 0)
            return true;
    return strchr("0123456789_", *name) || strncmp(name, "label_", 6) == 0 ||
           strncmp(name, "exact_", 6) == 0;
}

json_t *record_tags(const json_t *record, const struct layout *layout)
{
    json_t *tags = json_object();
    char *options = record_options_text(record);
    record_set_text(tags, "source", record_text(record, "source"));
    record_set_text(tags, "target", record_text(record, "target"));
    record_set_text(tags, "options", options && *options ? options : NULL);
    free(options);

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record_get(record, "labels"), key, value) {
        char prefixed[100];
        snprintf(prefixed, sizeof prefixed, "label_%s", key);
        make_identifier(prefixed);
        const char *name = prefixed + strlen("label_");
        if (json_string_length(value) > 0)
            record_set_text(tags, is_reserved(name, layout) ? prefixed : name,
                            json_string_value(value));
    }
    return tags;
}

void text_add_number(struct text *text, const json_t *number)
{
    /* Fifteen digits would round the largest doubles out of range. */
    double real = json_real_value(number);
    if (json_is_real(number))
        text_add(text, "%.*g", fabs(real) < 1e308 ? 15 : 17, real);
    else
        text_add(text, "%lld", json_is_true(number) ? 1 : json_integer_value(number));
}

static const char *least_key_after(json_t *object, const char *after)
{
    const char *least = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        if (strcmp(key, after) > 0 && (!least || strcmp(key, least) < 0))
            least = key;
    return least;
}

char *record_options_text(const json_t *record)
{
    struct text text = {0};
    json_t *options = record_get(record, "options");
    for (const char *key = ""; (key = least_key_after(options, key));) {
        const json_t *value = json_object_get(options, key);
        text_add(&text, "%s%s", text.length ? " " : "", key);
        if (json_is_true(value))
            continue;
        text_add(&text, "=%s", json_is_string(value) ? json_string_value(value) : "");
        if (!json_is_string(value))
            text_add_number(&text, value);
    }
    return text_finish(&text);
}

json_t *record_finding_codes(const json_t *record, enum direction direction)
{
    json_t *codes = json_object();
    const char *row = direction_name(direction);
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (record_get(record, "findings"), index, finding) {
        const char *its = record_text(finding, "direction");
        /* One about a direction without figures would otherwise stand in no row. */
        if (!row || !its || strcmp(its, row) == 0 || !record_get(record, its))
            json_object_set_new(codes, record_text(finding, "code"), json_true());
    }
    return codes;
}

char *record_findings_text(const json_t *record, enum direction direction)
{
    struct text text = {0};
    json_t *codes = record_finding_codes(record, direction);
    for (void *at = json_object_iter(codes); at; at = json_object_iter_next(codes, at))
        text_add(&text, "%s%s", text.length ? " " : "", json_object_iter_key(at));
    json_decref(codes);
    return text_finish(&text);
}

bool record_time(const json_t *object, const char *path, nanos *since_epoch)
{
    const char *text = record_text(object, path);
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%H:%M:%S", &parts) : NULL;
    /* Nanoseconds run out in 2262. */
    if (!rest || parts.tm_year < 70 || parts.tm_year > 360)
        return false;
    nanos time = timegm(&parts) * SECOND;
    if (*rest == '.')
        for (nanos place = SECOND / 10; *++rest >= '0' && *rest <= '9'; place /= 10)
            time += (*rest - '0') * place;
    rest = strptime(rest, "%z", &parts);
    *since_epoch = time - parts.tm_gmtoff * SECOND;
    return rest && !*rest && *since_epoch >= 0;
}

void text_add_quoted(struct text *text, const char *value)
{
    text_add(text, "\"");
    for (const char *special; (special = strpbrk(value, "\"\\\n")); value = special + 1)
        text_add(text, "%.*s\\%c", (int)(special - value), value,
                 *special == '\n' ? 'n' : *special);
    text_add(text, "%s\"", value);
}

struct phrase metric_phrase(const char *key, double value)
{
    if (key_has_unit(key, "bps"))
        return rate_phrase(value);
    if (key_has_unit(key, "s"))
        return time_phrase(value);
    if (key_has_unit(key, "ratio"))
        return percent_phrase(value);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.15g", value);
    return phrase;
}
