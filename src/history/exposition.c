#include "history/exposition.h"

#include "format/format.h"

#include <stdlib.h>

static int oldest_first(const void *first, const void *second)
{
    const struct series *one = first;
    const struct series *other = second;
    if (one->last != other->last)
        return one->last < other->last ? -1 : 1;
    return (one->id > other->id) - (one->id < other->id);
}

/* A query can then group by the alias, whether or not a host has one. */
static void default_aliases(json_t *record)
{
    if (!json_text_at(record, SOURCE_ALIAS))
        json_put_text(record, SOURCE_ALIAS, record_text(record, KEY_SOURCE));
    if (!json_text_at(record, TARGET_ALIAS))
        json_put_text(record, TARGET_ALIAS, record_text(record, KEY_TARGET));
}

static bool add_state(struct archive *archive, const struct series *series, json_t *states,
                      bool *fits)
{
    struct stored_alarms alarms;
    bool is_read = archive_list_alarms(archive, series->id, &alarms);
    json_t *record = is_read ? archive_last_record(archive, series) : NULL;
    if (record) {
        default_aliases(record);
        json_t *lasting = json_array();
        for (size_t i = 0; i < alarms.count; i++)
            if (!alarms.items[i].cleared)
                *fits &= json_array_append_new(lasting, json_string(alarms.items[i].metric)) == 0;
        *fits &=
            json_array_append_new(states, json_pack("{sossso}", "record", record, "direction",
                                                    series->direction, "alarms", lasting)) == 0;
    }
    stored_alarms_free(&alarms);
    return is_read;
}

char *exposition_of(struct archive *archive, const struct selection *selection,
                    struct failure *failure)
{
    struct series_list list = {0};
    json_t *states = json_array();
    bool fits = true;
    bool is_read = archive_hold_still(archive) && archive_list_series(archive, selection, &list);
    /* Of series that share their labels, as after a change of family, the last counts. */
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, oldest_first);
    for (size_t i = 0; is_read && i < list.count; i++)
        if (list.items[i].last >= selection->span.since)
            is_read = add_state(archive, &list.items[i], states, &fits);
    is_read = archive_commit(archive) && is_read;
    series_list_free(&list);

    static const struct format format = {.name = "prometheus", .write = write_prometheus_states};
    char *text = is_read && fits ? format_record(&format, states) : NULL;
    json_decref(states);
    if (is_read && !text)
        failure_set(failure, CAUSE_LOCAL, "out of memory");
    return text;
}
