#include "history/passive_match.h"

#include "format/fields.h"

#include <stdlib.h>
#include <string.h>

static json_t *parse(const char *text)
{
    return json_from_text(text, strlen(text), NULL);
}

/* `context` is an object: for each source address, an object whose keys are target addresses. */
static bool note_addresses(void *context, const char *text)
{
    json_t *record = parse(text);
    const char *source = record_text(record, KEY_SOURCE_ADDRESS);
    const char *target = record_text(record, KEY_TARGET_ADDRESS);
    if (source && target) {
        if (!json_object_get(context, source))
            json_object_set_new(context, source, json_object());
        json_object_set_new(json_object_get(context, source), target, json_true());
    }
    json_decref(record);
    return true;
}

struct transfer {
    nanos time;
    double value;
};

struct search {
    const char *metric;
    enum direction wanted; /* of the records being visited */
    struct samples found;
    struct failure *failure;
};

/* The other direction of a transfer carries its requests, whose rate says nothing. */
static bool note_transfer(void *context, const char *text)
{
    struct search *search = context;
    json_t *record = parse(text);
    const json_t *with = record_figures(record, search->wanted);
    const json_t *against = record_figures(record, search->wanted == FORWARD ? REVERSE : FORWARD);
    double value = json_number_at(with, search->metric);
    value = isnan(value) ? json_number_at(record, search->metric) : value;
    nanos time = 0;
    bool is_bulk =
        record_number(with, METRIC_BYTES) > fmax(0, record_number(against, METRIC_BYTES));
    bool is_good = !is_bulk || !record_time(record, KEY_TIME, &time) ||
                   samples_append(&search->found, time, value, 0) ||
                   failure_set_errno(search->failure, "cannot read the transfers");
    json_decref(record);
    return is_good;
}

static int by_time(const void *first, const void *second)
{
    const struct transfer *one = first;
    const struct transfer *other = second;
    return (one->time > other->time) - (one->time < other->time);
}

static bool sort_found(struct samples *found)
{
    struct transfer *all = calloc(found->count + 1, sizeof *all);
    if (!all)
        return false;
    for (size_t i = 0; i < found->count; i++)
        all[i] = (struct transfer){found->times[i], found->values[i]};
    qsort(all, found->count, sizeof *all, by_time);
    for (size_t i = 0; i < found->count; i++) {
        found->times[i] = all[i].time;
        found->values[i] = all[i].value;
    }
    free(all);
    return true;
}

static void search_between(struct archive *archive, const char *sender, const char *receiver,
                           struct span span, struct search *search)
{
    search->wanted = FORWARD;
    archive_each_record(archive, &(struct selection){sender, receiver, PASSIVE_PROBE, NULL, span},
                        note_transfer, search);
    search->wanted = REVERSE;
    archive_each_record(archive, &(struct selection){receiver, sender, PASSIVE_PROBE, NULL, span},
                        note_transfer, search);
}

bool passive_load(struct archive *archive, const struct series *active, const char *metric,
                  struct span span, struct samples *samples, struct failure *failure)
{
    json_t *addresses = json_object();
    struct selection own = {active->source, active->target, active->probe, active->direction, span};
    archive_each_record(archive, &own, note_addresses, addresses);
    samples->count = 0;
    struct search search = {.metric = metric, .found = *samples, .failure = failure};
    bool is_forward = strcmp(active->direction, direction_name(FORWARD)) == 0;
    json_each_member (source, targets, addresses) {
        for (void *at = json_object_iter(targets); at; at = json_object_iter_next(targets, at)) {
            const char *target = json_object_iter_key(at);
            if (!*active->family ||
                (strchr(target, ':') != NULL) == !strcmp(active->family, "ipv6"))
                search_between(archive, is_forward ? source : target, is_forward ? target : source,
                               span, &search);
        }
    }
    json_decref(addresses);
    *samples = search.found;
    if (!sort_found(samples))
        failure_set_errno(failure, "cannot read the transfers");
    return !has_failed(failure);
}
