/* A record goes in: whole, and as a sample of each of its series. */
#include "archive/internal.h"

#include <stdlib.h>
#include <string.h>

#define SAME_BUT_FAMILY                                                                            \
    "source = ?1 AND target = ?2 AND probe = ?3 AND direction = ?4 AND options = ?5"

static sqlite3_stmt *series_query(struct archive *archive, const char *sql,
                                  const struct entry *entry, enum direction direction)
{
    return archive_query(archive, sql, "ssssss", entry->source, entry->target, entry->probe,
                         direction_name(direction), entry->options, entry->family);
}

/* A record that failed early has no family. It joins the family measured last, and a series that
 * began with such failures takes the family of its first success. */
static bool find_series(struct archive *archive, const struct entry *entry,
                        enum direction direction, int64_t *id)
{
    static const char find[] =
        "SELECT id FROM series WHERE " SAME_BUT_FAMILY " AND (family = ?6 OR ?6 = '')"
        " ORDER BY (SELECT max(time) FROM samples WHERE series = id) DESC";
    static const char *const ways[] = {
        find, "UPDATE series SET family = ?6 WHERE " SAME_BUT_FAMILY " AND family = ''", find,
        "INSERT INTO series (source, target, probe, direction, options, family)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        find};
    for (size_t i = 0; i < COUNT_OF(ways) && !*id; i++)
        if (!query_run(archive, series_query(archive, ways[i], entry, direction), id))
            return false;
    return true;
}

/* False if it is too long to be remembered. */
static bool name_series(const struct entry *entry, enum direction direction, uint32_t metrics,
                        char *name, size_t size)
{
    const char *parts[] = {entry->source, entry->target, entry->probe, entry->family,
                           entry->options};
    *name++ = (char)('0' + direction);
    for (; metrics; metrics >>= 4)
        *name++ = (char)('a' + (metrics & 0xf));
    size -= 16;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t length = strlen(parts[i]);
        if (length >= size || strchr(parts[i], '\n'))
            return false;
        *name++ = '\n';
        name = stpcpy(name, parts[i]);
        size -= length + 1;
    }
    return true;
}

static bool enter_series(struct archive *archive, const struct entry *entry,
                         enum direction direction, uint32_t metrics, int64_t *id)
{
    char name[1024];
    bool has_name = name_series(entry, direction, metrics, name, sizeof name);
    *id = has_name ? json_integer_value(json_object_get(archive->known_series, name)) : 0;
    if (*id)
        return true;
    static const char note[] = "UPDATE series SET metrics = metrics | ?2"
                               " WHERE id = ?1 AND metrics | ?2 != metrics";
    if (!find_series(archive, entry, direction, id) ||
        !query_run(archive, archive_query(archive, note, "ii", *id, (int64_t)metrics), NULL))
        return false;
    if (has_name)
        json_object_set_new_nocheck(archive->known_series, name, json_integer(*id));
    return true;
}

static bool enter_route(struct archive *archive, const struct entry_sample *sample, int64_t *id)
{
    static const char add[] = "INSERT OR IGNORE INTO routes (hops, source_port) VALUES (?, ?)";
    static const char find[] = "SELECT id FROM routes WHERE hops = ? AND source_port = ?";
    int64_t port = sample->source_port;
    return query_run(archive, archive_query(archive, add, "si", sample->hops, port), NULL) &&
           query_run(archive, archive_query(archive, find, "si", sample->hops, port), id);
}

static bool add_sample(struct archive *archive, const struct entry *entry, enum direction direction,
                       int64_t record)
{
    const struct entry_sample *sample = &entry->samples[direction];
    int64_t series = 0;
    int64_t route = 0;
    if (!enter_series(archive, entry, direction, sample->metrics, &series) ||
        (*sample->hops && !enter_route(archive, sample, &route)))
        return false;
    sqlite3_stmt *query = archive_query(
        archive,
        "INSERT INTO samples (series, time, record, flags, " METRIC_COLUMNS ")"
        " VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "itiii", series, entry->time, record, (int64_t)sample->flags, route);
    /* SQLite stores NAN as NULL. */
    for (int i = COLUMN_ROUTE + 1; query && i < METRIC_COLUMN_COUNT; i++)
        sqlite3_bind_double(query, 5 + i, sample->values[i]);
    return query_run(archive, query, NULL);
}

static bool add_rows(struct archive *archive, const struct entry *entry, bool *is_new)
{
    static const char add[] = "INSERT INTO records (time, digest, json) VALUES (?, ?, ?)"
                              " ON CONFLICT (time, digest) DO NOTHING";
    if (!query_run(archive,
                   archive_query(archive, add, "tis", entry->time, entry->digest, entry->json),
                   NULL))
        return false;
    *is_new = sqlite3_changes(archive->db) > 0;
    int64_t record = sqlite3_last_insert_rowid(archive->db);
    for (enum direction way = FORWARD; *is_new && way < DIRECTIONS; way++)
        if (entry->samples[way].is_there && !add_sample(archive, entry, way, record))
            return false;
    return true;
}

bool archive_add_entry(struct archive *archive, const struct entry *entry, bool *is_new)
{
    bool is_alone = sqlite3_get_autocommit(archive->db);
    if (is_alone && !archive_begin(archive))
        return false;
    bool is_done = add_rows(archive, entry, is_new);
    return is_alone ? archive_commit(archive) : is_done;
}

bool archive_add(struct archive *archive, const json_t *record, const char *text, bool *is_new)
{
    struct entry *entry = entry_new(record, text, archive->failure);
    archive->has_lost_write |= !entry;
    bool is_done = entry && archive_add_entry(archive, entry, is_new ? is_new : &(bool){false});
    free(entry);
    return is_done;
}
