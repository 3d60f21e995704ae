#include "archive/entry.h"

#include "archive/route.h"
#include "base/bytes.h"
#include "format/fields.h"
#include "record/findings.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static const char *objection(const json_t *record, nanos *time)
{
    const json_t *schema = record_get(record, KEY_SCHEMA);
    if (!json_is_number(schema) || !*record_text_or(record, KEY_PROBE, ""))
        return "it is not a Sonde record: it lacks the number \"schema\" or the text \"probe\"";
    if (json_number_value(schema) != RECORD_SCHEMA)
        return "its \"schema\" is from a newer Sonde";
    if (!record_time(record, KEY_TIME, time))
        return "its \"time\" is missing, or not like 2026-12-25T09:00:00.123Z";
    return *record_text_or(record, KEY_STATUS, "") ? NULL : "it lacks \"status\"";
}

const char *archive_objection(const json_t *record)
{
    nanos time = 0;
    return objection(record, &time);
}

/* It only has to tell apart the records of one millisecond. */
static int64_t digest_of(const json_t *record)
{
    static const uint8_t key[crypto_shorthash_KEYBYTES] = {0};
    const char *name = record_text_or(record, KEY_ID, "");
    char *whole = *name ? NULL : json_to_text(record, false);
    name = whole ? whole : name;
    uint8_t digest[crypto_shorthash_BYTES];
    crypto_shorthash(digest, (const uint8_t *)name, strlen(name), key);
    free(whole);
    return (int64_t)get_big_endian(digest, sizeof digest);
}

static unsigned outcome_flags(const json_t *record)
{
    if (!record_text_is(record, KEY_STATUS, "error"))
        return record_text_is(record, KEY_STATUS, "partial") ? SAMPLE_PARTIAL : 0;
    return SAMPLE_FAILED | (record_status(record) == SONDE_UNREACHABLE ? SAMPLE_UNREACHABLE : 0);
}

static void read_sample(const json_t *record, const json_t *figures, bool is_first,
                        struct entry_sample *sample)
{
    sample->flags =
        outcome_flags(record) |
        (record_flag(figures, METRIC_LOWER_BOUND) ||
                 record_flag(figures, METRIC_CAPACITY_LOWER_BOUND)
             ? SAMPLE_LOWER_BOUND
             : 0) |
        (record_finding(record, FINDING_OVERLAPPED, DIRECTIONS) ? SAMPLE_OVERLAPPED : 0);
    sample->source_port = json_integer_value(record_get(figures, KEY_ROUTE_SOURCE_PORT));
    sample->values[COLUMN_ROUTE] = NAN;
    sample->metrics = *sample->hops ? 1U << COLUMN_ROUTE : 0;
    for (size_t i = COLUMN_ROUTE + 1; archive_metric(i); i++) {
        bool of_record = metric_find(archive_metric(i))->traits & TRAIT_OF_RECORD;
        double value = json_number_at(!of_record ? figures
                                      : is_first ? record
                                                 : NULL,
                                      archive_metric(i));
        if (i < METRIC_COLUMN_COUNT)
            sample->values[i] = value;
        sample->metrics |= isnan(value) ? 0 : 1U << i;
    }
}

static void read_samples(const json_t *record, struct entry_sample samples[DIRECTIONS])
{
    const json_t *figures[] = {record_get(record, KEY_FORWARD), record_get(record, KEY_REVERSE)};
    bool has[] = {json_is_object(figures[FORWARD]), json_is_object(figures[REVERSE])};
    if (!has[FORWARD] && !has[REVERSE]) {
        bool is_bidir = record_flag(record, KEY_OPTIONS_BIDIR);
        has[REVERSE] = is_bidir || record_flag(record, KEY_OPTIONS_REVERSE);
        has[FORWARD] = is_bidir || !has[REVERSE];
    }
    for (enum direction way = FORWARD; way < DIRECTIONS; way++) {
        samples[way].is_there = has[way];
        if (has[way])
            read_sample(record, figures[way], way == FORWARD || !has[FORWARD], &samples[way]);
    }
}

static struct entry *with_texts(const json_t *record, const char *json, const char *options)
{
    char *forward = route_from_figures(record_get(record, KEY_FORWARD));
    char *reverse = route_from_figures(record_get(record, KEY_REVERSE));
    const char *texts[] = {json,
                           record_text_or(record, KEY_SOURCE, ""),
                           record_text_or(record, KEY_TARGET, ""),
                           record_text_or(record, KEY_PROBE, ""),
                           options,
                           record_text_or(record, KEY_FAMILY, ""),
                           forward ? forward : "",
                           reverse ? reverse : ""};
    size_t size = sizeof(struct entry);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(texts[i]) + 1;
    struct entry *entry = malloc(size);
    if (entry) {
        const char **members[] = {&entry->json,
                                  &entry->source,
                                  &entry->target,
                                  &entry->probe,
                                  &entry->options,
                                  &entry->family,
                                  &entry->samples[FORWARD].hops,
                                  &entry->samples[REVERSE].hops};
        char *end = entry->texts;
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            *members[i] = end;
            end = stpcpy(end, texts[i]) + 1;
        }
    }
    free(forward);
    free(reverse);
    return entry;
}

struct entry *entry_new(const json_t *record, const char *text, struct failure *failure)
{
    nanos time = 0;
    const char *cause = objection(record, &time);
    if (cause) {
        failure_set(failure, CAUSE_INPUT, "cannot store a record: %s", cause);
        return NULL;
    }
    char *made = text ? NULL : json_to_text(record, false);
    char *options = record_options_text(record);
    struct entry *entry =
        (text || made) && options ? with_texts(record, text ? text : made, options) : NULL;
    free(made);
    free(options);
    if (!entry) {
        failure_set(failure, CAUSE_LOCAL, "cannot store a record: out of memory");
        return NULL;
    }
    entry->time = time;
    entry->digest = digest_of(record);
    read_samples(record, entry->samples);
    return entry;
}
