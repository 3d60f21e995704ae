/* A record goes in: whole, and as a sample of each of its series. */
#include "history/archive/internal.h"

#include "base/bytes.h"
#include "history/route.h"
#include "record/format_fields.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const json_t *record;
    int64_t id;
    nanos time;
    char *options;
    unsigned flags; /* those of both directions */
};

static const char *text_of(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

static const char *objection(const json_t *record, nanos *time)
{
    const json_t *schema = json_object_get(record, "schema");
    if (!json_is_number(schema) || !*text_of(record, "probe"))
        return "it is not a Sonde record: it lacks \"schema\" or \"probe\"";
    if (json_number_value(schema) != RECORD_SCHEMA)
        return "its \"schema\" is from a newer Sonde";
    if (!record_time(record, "time", time))
        return "its \"time\" is missing, or not like 2026-12-25T09:00:00.123Z";
    return *text_of(record, "status") ? NULL : "it lacks \"status\"";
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
    const char *name = text_of(record, "id");
    char *whole = *name ? NULL : json_to_text(record, false);
    name = whole ? whole : name;
    uint8_t digest[crypto_shorthash_BYTES];
    crypto_shorthash(digest, (const uint8_t *)name, strlen(name), key);
    free(whole);
    return (int64_t)get_big_endian(digest, sizeof digest);
}

static unsigned outcome_flags(const json_t *record)
{
    const char *status = text_of(record, "status");
    if (strcmp(status, "error") != 0)
        return strcmp(status, "partial") == 0 ? SAMPLE_PARTIAL : 0;
    return SAMPLE_FAILED | (record_status(record) == SONDE_UNREACHABLE ? SAMPLE_UNREACHABLE : 0);
}

#define SAME_BUT_FAMILY                                                                            \
    "source = ?1 AND target = ?2 AND probe = ?3 AND direction = ?4 AND options = ?5"

static sqlite3_stmt *series_query(struct archive *archive, const char *sql,
                                  const struct entry *entry, enum direction direction)
{
    const json_t *record = entry->record;
    return archive_query(archive, sql, "ssssss", text_of(record, "source"),
                         text_of(record, "target"), text_of(record, "probe"),
                         direction_name(direction), entry->options, text_of(record, "family"));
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
    const json_t *record = entry->record;
    const char *parts[] = {text_of(record, "source"), text_of(record, "target"),
                           text_of(record, "probe"), text_of(record, "family"), entry->options};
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

static bool enter_route(struct archive *archive, const json_t *figures, double *route)
{
    static const char add[] = "INSERT OR IGNORE INTO routes (hops) VALUES (?)";
    static const char find[] = "SELECT id FROM routes WHERE hops = ?";
    char *hops = route_from_figures(figures);
    int64_t id = 0;
    bool is_done = !hops || (query_run(archive, archive_query(archive, add, "s", hops), NULL) &&
                             query_run(archive, archive_query(archive, find, "s", hops), &id));
    free(hops);
    *route = id ? (double)id : NAN;
    return is_done;
}

static bool add_sample(struct archive *archive, const struct entry *entry, enum direction direction,
                       bool is_first)
{
    const json_t *figures = json_object_get(entry->record, direction_name(direction));
    double values[METRICS_KEPT];
    if (!enter_route(archive, figures, &values[METRIC_ROUTE]))
        return false;
    uint32_t metrics = 0;
    for (size_t i = 0; i < METRICS_KEPT; i++) {
        const json_t *of_record = is_first ? entry->record : NULL;
        if (i != METRIC_ROUTE)
            values[i] =
                record_number(i < METRIC_FIRST_OF_RECORD ? figures : of_record, archive_metric(i));
        metrics |= isnan(values[i]) ? 0 : 1U << i;
    }
    int64_t series = 0;
    if (!enter_series(archive, entry, direction, metrics, &series))
        return false;
    int64_t flags = entry->flags | (record_flag(figures, "lower_bound") ? SAMPLE_LOWER_BOUND : 0);
    sqlite3_stmt *query =
        archive_query(archive,
                      "INSERT INTO samples (series, time, record, flags, " METRIC_COLUMNS ")"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      "itii", series, entry->time, entry->id, flags);
    /* SQLite stores NAN as NULL. */
    for (int i = 0; query && i < METRICS_KEPT; i++)
        sqlite3_bind_double(query, 5 + i, values[i]);
    return query_run(archive, query, NULL);
}

static bool add_samples(struct archive *archive, struct entry *entry)
{
    const json_t *record = entry->record;
    entry->flags = outcome_flags(record) |
                   (record_finding(record, "overlapped", DIRECTIONS) ? SAMPLE_OVERLAPPED : 0);
    bool has[DIRECTIONS] = {json_is_object(json_object_get(record, "forward")),
                            json_is_object(json_object_get(record, "reverse"))};
    if (!has[FORWARD] && !has[REVERSE]) {
        bool is_bidir = record_flag(record, "options.bidir");
        has[REVERSE] = is_bidir || record_flag(record, "options.reverse");
        has[FORWARD] = is_bidir || !has[REVERSE];
    }
    entry->options = record_options_text(record);
    if (!entry->options) {
        archive->has_lost_write = true;
        return failure_set_errno(archive->failure, "cannot add a record");
    }
    bool is_done = (!has[FORWARD] || add_sample(archive, entry, FORWARD, true)) &&
                   (!has[REVERSE] || add_sample(archive, entry, REVERSE, !has[FORWARD]));
    free(entry->options);
    return is_done;
}

static bool add_entry(struct archive *archive, struct entry *entry, const char *text)
{
    static const char add[] = "INSERT INTO records (time, digest, json) VALUES (?, ?, ?)"
                              " ON CONFLICT (time, digest) DO NOTHING";
    int64_t digest = digest_of(entry->record);
    if (!query_run(archive, archive_query(archive, add, "tis", entry->time, digest, text), NULL))
        return false;
    entry->id = sqlite3_changes(archive->db) ? sqlite3_last_insert_rowid(archive->db) : 0;
    return !entry->id || add_samples(archive, entry);
}

bool archive_add(struct archive *archive, const json_t *record, const char *text, bool *is_new)
{
    struct entry entry = {.record = record};
    const char *cause = objection(record, &entry.time);
    if (cause)
        return failure_set(archive->failure, CAUSE_INPUT, "cannot store a record: %s", cause);
    bool is_alone = sqlite3_get_autocommit(archive->db);
    if (is_alone && !archive_begin(archive))
        return false;
    char *made = text ? NULL : json_to_text(record, false);
    bool is_done = add_entry(archive, &entry, text ? text : made);
    free(made);
    if (is_alone)
        is_done = archive_commit(archive);
    if (is_new)
        *is_new = is_done && entry.id;
    return is_done;
}
