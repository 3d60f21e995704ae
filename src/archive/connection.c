/* Opening, transactions and queries. */
#include "archive/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_MS = 60000, RETRY_MS = 2 };

bool archive_fail(struct archive *archive)
{
    int code = sqlite3_errcode(archive->db) & 0xff;
    int error = sqlite3_system_errno(archive->db);
    const char *cause = sqlite3_errmsg(archive->db);
    bool has_errno = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error;
    bool is_full = code == SQLITE_FULL || (has_errno && (error == ENOSPC || error == EDQUOT));
    archive->is_full |= is_full;
    if (is_full)
        cause = "the disk is full";
    else if (code == SQLITE_BUSY)
        cause = "another program has kept it locked for a minute";
    else if (code == SQLITE_READONLY)
        cause = "no permission to write to it, or to its folder";
    else if (has_errno)
        cause = strerror(error);
    archive->has_lost_write = true;
    return failure_set(archive->failure, CAUSE_LOCAL, "cannot use the archive %s: %s",
                       archive->path, cause);
}

bool archive_execute(struct archive *archive, const char *sql)
{
    return sqlite3_exec(archive->db, sql, NULL, NULL, NULL) == SQLITE_OK || archive_fail(archive);
}

/* Often, unlike SQLite's own handler, so as to catch the gap between a long import's batches. */
static int wait_for_turn(void *context, int tries)
{
    (void)context;
    sqlite3_sleep(RETRY_MS);
    return tries < PATIENCE_MS / RETRY_MS;
}

bool archive_connect(struct archive *archive, enum archive_access access, bool alone)
{
    /* "./" keeps names such as ":memory:" and "file:x" from meaning anything but a file. */
    char *name = sqlite3_mprintf("%s%s", *archive->path == '/' ? "" : "./", archive->path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
                (access == ARCHIVE_CREATE ? SQLITE_OPEN_CREATE : 0);
    bool is_open = name && sqlite3_open_v2(name, &archive->db, flags, NULL) == SQLITE_OK;
    sqlite3_free(name);
    if (!is_open)
        return archive_fail(archive);
    sqlite3_busy_handler(archive->db, wait_for_turn, NULL);
    sqlite3_db_config(archive->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if ((alone && !archive_execute(archive, "PRAGMA locking_mode = EXCLUSIVE")) ||
        !schema_prepare(archive, access))
        return false;
    archive->reserves_room = true;
    sqlite3_db_config(archive->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* With the two side files in place, a full disk or a read-only folder can still be read. */
    sqlite3_file_control(archive->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    return archive_execute(archive, "PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;"
                                    "PRAGMA journal_size_limit = 33554432");
}

struct archive *archive_new(const char *path, enum archive_access access, struct failure *failure)
{
    if (!schema_check_header(path, access, failure))
        return NULL;
    struct archive *archive = calloc(1, sizeof *archive);
    if (!archive) {
        failure_set_errno(failure, "cannot open the archive %s", path);
        return NULL;
    }
    *archive = (struct archive){.path = path, .failure = failure, .known_series = json_object()};
    return archive;
}

struct archive *archive_open(const char *path, enum archive_access access, struct failure *failure)
{
    struct archive *archive = archive_new(path, access, failure);
    if (archive && archive_connect(archive, access, false))
        return archive;
    archive_close(archive);
    return NULL;
}

struct archive *archive_open_scratch(const char *name, struct failure *failure)
{
    struct archive *archive = calloc(1, sizeof *archive);
    if (!archive) {
        failure_set_errno(failure, "cannot read %s", name);
        return NULL;
    }
    *archive = (struct archive){.path = name, .failure = failure, .known_series = json_object()};
    if ((sqlite3_open("", &archive->db) == SQLITE_OK || archive_fail(archive)) &&
        schema_prepare(archive, ARCHIVE_CREATE))
        return archive;
    archive_close(archive);
    return NULL;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    for (size_t i = 0; i < STATEMENTS_KEPT; i++)
        sqlite3_finalize(archive->kept[i].statement);
    sqlite3_close(archive->db);
    json_decref(archive->known_series);
    free(archive);
}

bool archive_begin(struct archive *archive)
{
    archive->has_lost_write = false;
    json_object_clear(archive->known_series);
    return archive_execute(archive, "BEGIN IMMEDIATE");
}

bool archive_hold_still(struct archive *archive)
{
    return archive_execute(archive, "BEGIN");
}

/* A log whose pages the file has no room for could never be emptied, and nothing be pruned. */
static bool reserve_room(struct archive *archive)
{
    int64_t pages = 0;
    int64_t page_bytes = 0;
    if (!archive->reserves_room)
        return true;
    if (!query_run(archive, archive_query(archive, "PRAGMA page_count", ""), &pages) ||
        !query_run(archive, archive_query(archive, "PRAGMA page_size", ""), &page_bytes))
        return false;
    /* Without a chunk size, the hint is ignored. */
    sqlite3_file_control(archive->db, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){(int)page_bytes});
    if (sqlite3_file_control(archive->db, "main", SQLITE_FCNTL_SIZE_HINT,
                             &(sqlite3_int64){pages * page_bytes}) == SQLITE_OK)
        return true;
    archive->is_full = true;
    return failure_set(archive->failure, CAUSE_LOCAL,
                       "cannot use the archive %s: the disk is full, or the file may not grow",
                       archive->path);
}

bool archive_commit(struct archive *archive)
{
    if (!archive->has_lost_write && reserve_room(archive) && archive_execute(archive, "COMMIT"))
        return true;
    sqlite3_exec(archive->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static sqlite3_stmt *prepare(struct archive *archive, const char *sql)
{
    size_t i = 0;
    while (i < STATEMENTS_KEPT - 1 && archive->kept[i].sql && archive->kept[i].sql != sql)
        i++;
    if (archive->kept[i].sql == sql)
        return archive->kept[i].statement;
    sqlite3_finalize(archive->kept[i].statement);
    bool is_good =
        sqlite3_prepare_v2(archive->db, sql, -1, &archive->kept[i].statement, NULL) == SQLITE_OK;
    archive->kept[i].sql = is_good ? sql : NULL;
    if (!is_good)
        archive_fail(archive);
    return archive->kept[i].statement;
}

sqlite3_stmt *archive_query(struct archive *archive, const char *sql, const char *types, ...)
{
    sqlite3_stmt *query = prepare(archive, sql);
    va_list values;
    va_start(values, types);
    for (int i = 0; query && types[i]; i++) {
        if (types[i] == 's')
            sqlite3_bind_text(query, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(query, i + 1,
                               va_arg(values, int64_t) / (types[i] == 't' ? MILLISECOND : 1));
    }
    va_end(values);
    return query;
}

bool query_end(struct archive *archive, sqlite3_stmt *query)
{
    return query && (sqlite3_reset(query) == SQLITE_OK || archive_fail(archive));
}

bool query_run(struct archive *archive, sqlite3_stmt *query, int64_t *value)
{
    if (query_next(query) && value)
        *value = sqlite3_column_int64(query, 0);
    return query_end(archive, query);
}

nanos query_time(sqlite3_stmt *query, int column)
{
    int64_t time_ms = sqlite3_column_int64(query, column);
    return MIN(MAX(time_ms, 0), INT64_MAX / MILLISECOND) * MILLISECOND;
}

const char *query_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return text ? text : "";
}
