/* Alarms, and what else one run leaves for the next. */
#include "archive/internal.h"

#include "base/array.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

bool archive_store_alarm(struct archive *archive, const struct stored_alarm *alarm)
{
    char *detail = alarm->detail ? json_to_text(alarm->detail, false) : NULL;
    sqlite3_stmt *query = archive_query(archive, "REPLACE INTO alarms VALUES (?, ?, ?, ?, ?, ?)",
                                        "isttts", alarm->series, alarm->metric, alarm->raised,
                                        alarm->cleared, alarm->notified, detail);
    bool is_stored = query_run(archive, query, NULL);
    free(detail);
    return is_stored;
}

static void read_alarm(sqlite3_stmt *query, struct stored_alarm *alarm)
{
    const char *detail = query_text(query, 5);
    *alarm = (struct stored_alarm){.series = sqlite3_column_int64(query, 0),
                                   .raised = query_time(query, 2),
                                   .cleared = query_time(query, 3),
                                   .notified = query_time(query, 4),
                                   .detail = json_from_text(detail, strlen(detail), NULL)};
    text_copy_printable(alarm->metric, sizeof alarm->metric, query_text(query, 1));
}

bool archive_list_alarms(struct archive *archive, int64_t series, struct stored_alarms *alarms)
{
    *alarms = (struct stored_alarms){0};
    sqlite3_stmt *query = archive_query(
        archive,
        "SELECT * FROM alarms WHERE series BETWEEN ? AND ? ORDER BY raised, series, metric", "ii",
        series, series ? series : INT64_MAX);
    bool fits = true;
    while (fits && query_next(query)) {
        struct stored_alarm *alarm = ARRAY_APPEND(alarms->items, alarms->count);
        fits = alarm ||
               failure_set_errno(archive->failure, "cannot read the archive %s", archive->path);
        if (alarm)
            read_alarm(query, alarm);
    }
    return query_end(archive, query) && fits;
}

void stored_alarms_free(struct stored_alarms *alarms)
{
    for (size_t i = 0; i < alarms->count; i++)
        json_decref(alarms->items[i].detail);
    free(alarms->items);
    *alarms = (struct stored_alarms){0};
}

bool archive_get_state(struct archive *archive, const char *name, int64_t *value)
{
    static const char sql[] = "SELECT value FROM state WHERE name = ?";
    return query_run(archive, archive_query(archive, sql, "s", name), value);
}

bool archive_set_state(struct archive *archive, const char *name, int64_t value)
{
    static const char sql[] = "REPLACE INTO state VALUES (?, ?)";
    return query_run(archive, archive_query(archive, sql, "si", name, value), NULL);
}
