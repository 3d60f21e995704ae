/* Series, their samples and routes, and the records themselves. */
#include "archive/internal.h"

#include "base/array.h"
#include "format/fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SELECTED_SERIES                                                                            \
    "(?1 IS NULL OR source = ?1) AND (?2 IS NULL OR target = ?2) AND (?3 IS NULL OR probe = ?3)"   \
    " AND (?4 IS NULL OR direction = ?4)"

static sqlite3_stmt *select_query(struct archive *archive, const char *sql,
                                  const struct selection *selection)
{
    return archive_query(archive, sql, "sssstt", selection->source, selection->target,
                         selection->probe, selection->direction, selection->span.since,
                         selection->span.until);
}

bool archive_out_of_memory(struct archive *archive)
{
    return failure_set(archive->failure, CAUSE_LOCAL, "cannot read the archive %s: out of memory",
                       archive->path);
}

bool archive_each_record(struct archive *archive, const struct selection *selection,
                         bool (*visit)(void *context, const char *text), void *context)
{
    static const char all[] = "SELECT json FROM records WHERE time >= ?5 AND time < ?6"
                              " ORDER BY time, id";
    static const char some[] =
        "SELECT json FROM (SELECT DISTINCT time AS at, record FROM samples WHERE time >= ?5 AND"
        " time < ?6 AND series IN (SELECT id FROM series WHERE " SELECTED_SERIES ")"
        " ORDER BY time, record LIMIT -1) CROSS JOIN records ON id = record";
    bool is_some =
        selection->source || selection->target || selection->probe || selection->direction;
    sqlite3_stmt *query = select_query(archive, is_some ? some : all, selection);
    while (query_next(query) && visit(context, query_text(query, 0)))
        continue;
    return query_end(archive, query);
}

static bool read_series(sqlite3_stmt *query, struct series *series)
{
    *series = (struct series){.id = sqlite3_column_int64(query, 0),
                              .metrics = (uint32_t)sqlite3_column_int64(query, 1),
                              .first = query_time(query, 2),
                              .last = query_time(query, 3)};
    char **texts[] = {&series->source,    &series->target, &series->probe,
                      &series->direction, &series->family, &series->options};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = strdup(query_text(query, 4 + (int)i));
        if (!*texts[i])
            return false;
        text_make_printable(*texts[i]);
    }
    return true;
}

bool archive_list_series(struct archive *archive, const struct selection *selection,
                         struct series_list *list)
{
    static const char sql[] =
        "SELECT id, metrics, (SELECT min(time) FROM samples WHERE series = id) AS first,"
        " (SELECT max(time) FROM samples WHERE series = id) AS last,"
        " source, target, probe, direction, family, options FROM series WHERE " SELECTED_SERIES
        " AND last >= ?5 AND first < ?6 ORDER BY source, target, probe, direction, options, family";
    *list = (struct series_list){0};
    const struct selection all = {.span = ALL_TIME};
    sqlite3_stmt *query = select_query(archive, sql, selection ? selection : &all);
    bool fits = true;
    while (fits && query_next(query)) {
        struct series *series = ARRAY_APPEND(list->items, list->count);
        fits = series && read_series(query, series);
    }
    return query_end(archive, query) && (fits || archive_out_of_memory(archive));
}

void series_list_free(struct series_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct series *series = &list->items[i];
        char *texts[] = {series->source,    series->target, series->probe,
                         series->direction, series->family, series->options};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            free(texts[j]);
    }
    free(list->items);
    *list = (struct series_list){0};
}

/* One past the last for any other key. */
static size_t metric_index(const char *metric)
{
    size_t index = 0;
    while (archive_metric(index) && strcmp(archive_metric(index), metric) != 0)
        index++;
    return index;
}

bool series_has(const struct series *series, const char *metric)
{
    return series->metrics >> metric_index(metric) & 1;
}

struct load {
    const struct series *series;
    const char *const *keys;
    struct samples *samples;
};

enum { CELL_TIME, CELL_FLAGS, CELL_RECORD, CELL_METRICS };

/* An SQL function of those cells. Returning a row instead would take twice as long. */
static void take_row(sqlite3_context *context, int count, sqlite3_value **cells)
{
    const struct load *load = sqlite3_user_data(context);
    int64_t time_ms = sqlite3_value_int64(cells[CELL_TIME]);
    nanos time = MIN(MAX(time_ms, 0), INT64_MAX / MILLISECOND) * MILLISECOND;
    const char *text = (const char *)sqlite3_value_text(cells[CELL_RECORD]);
    json_t *record = text ? json_from_text(text, strlen(text), NULL) : NULL;
    const json_t *figures = json_at(record, load->series->direction);
    for (int i = 0; i < count - CELL_METRICS; i++) {
        const char *key = load->keys[i];
        unsigned flags = (unsigned)sqlite3_value_int(cells[CELL_FLAGS]);
        double value = sqlite3_value_double(cells[CELL_METRICS + i]);
        if (value == 0 && sqlite3_value_type(cells[CELL_METRICS + i]) == SQLITE_NULL)
            value = record ? json_number_at(json_at(figures, key) ? figures : record, key) : NAN;
        if (flags & SAMPLE_LOWER_BOUND &&
            !(record ? metric_is_lower_bound(metric_find(key), figures)
                     : key_quantity(key) == QUANTITY_RATE))
            flags &= ~(unsigned)SAMPLE_LOWER_BOUND;
        if (!samples_append(&load->samples[i], time, value, flags))
            sqlite3_result_error_nomem(context);
    }
    json_decref(record);
}

bool archive_load_several(struct archive *archive, const struct series *series,
                          const char *const *keys, size_t count, struct span span,
                          struct samples *samples)
{
    /* The flag says that some figure is a lower bound. Which, only the record knows. */
    unsigned ambiguous = series_has(series, key_path(METRIC_CAPACITY_BPS)) ? SAMPLE_LOWER_BOUND : 0;
    bool lacks_column = false;
    struct text columns = {0};
    for (size_t i = 0; i < count; i++) {
        char column[64] = "NULL";
        if (metric_index(keys[i]) < METRIC_COLUMN_COUNT)
            text_copy_printable(column, sizeof column, keys[i]);
        else
            lacks_column = true;
        make_identifier(column);
        text_add(&columns, ", %s", column);
        samples[i].count = 0;
    }
    char *sql = columns.failed
                    ? NULL
                    : sqlite3_mprintf("SELECT 1 FROM samples WHERE series = %lld AND time >= %lld "
                                      "AND time < %lld AND take_row("
                                      "time, flags, CASE WHEN %d OR flags & %u THEN (SELECT json "
                                      "FROM records WHERE id = record)"
                                      " END%s) ORDER BY time, record",
                                      (long long)series->id, (long long)(span.since / MILLISECOND),
                                      (long long)(span.until / MILLISECOND), lacks_column,
                                      ambiguous, columns.data);
    free(columns.data);
    if (!sql)
        return archive_out_of_memory(archive);
    struct load load = {series, keys, samples};
    bool is_read =
        sqlite3_create_function(archive->db, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &load,
                                take_row, NULL, NULL) == SQLITE_OK
            ? archive_execute(archive, sql)
            : archive_fail(archive);
    sqlite3_free(sql);
    return is_read;
}

json_t *archive_record_before(struct archive *archive, const struct series *series, nanos time)
{
    sqlite3_stmt *query =
        archive_query(archive,
                      "SELECT json FROM records WHERE id = (SELECT record FROM samples"
                      " WHERE series = ? AND time < ? ORDER BY time DESC, record DESC LIMIT 1)",
                      "it", series->id, time);
    const char *text = query_next(query) ? query_text(query, 0) : "";
    json_t *record = json_from_text(text, strlen(text), NULL);
    query_end(archive, query);
    return record;
}
