/* What the archive's own files share. */
#pragma once

#include "archive/entry.h"

#include <sqlite3.h>

enum { STATEMENTS_KEPT = 32 };

struct archive {
    sqlite3 *db;
    const char *path;
    struct failure *failure;
    bool has_lost_write; /* since archive_begin */
    bool is_full;        /* a failure was for lack of room */
    bool reserves_room;  /* in the file itself, before each commit */
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } kept[STATEMENTS_KEPT];
    json_t *known_series; /* name to id and metrics; good for one transaction */
};

/* The two steps of archive_open; close it after a failure too. One that is `alone` waits for all
 * other connections to end, keeps them out, and needs no room for shared memory. */
struct archive *archive_new(const char *path, enum archive_access access, struct failure *failure);
bool archive_connect(struct archive *archive, enum archive_access access, bool alone);

/* Makes the tables of an empty file, and refuses one that this version must not use. */
bool schema_check_header(const char *path, enum archive_access access, struct failure *failure);
bool schema_prepare(struct archive *archive, enum archive_access access);

/* Takes the cause from SQLite, and returns false. */
bool archive_fail(struct archive *archive);
bool archive_out_of_memory(struct archive *archive);

bool archive_execute(struct archive *archive, const char *sql);

/* The statement for a string literal, kept for the next call, with one value bound for each letter
 * of `types`: i int64_t, t nanos (stored in milliseconds), s text or NULL, which must outlive the
 * query. The functions below take the NULL that it returns after a failure. */
sqlite3_stmt *archive_query(struct archive *archive, const char *sql, const char *types, ...);

/* Steps to the next row. */
static inline bool query_next(sqlite3_stmt *query)
{
    return query && sqlite3_step(query) == SQLITE_ROW;
}

/* Ends a query, and tells whether every step went well. */
bool query_end(struct archive *archive, sqlite3_stmt *query);

/* Steps once and ends. Sets `*value`, unless NULL, to the first column if there is a row. */
bool query_run(struct archive *archive, sqlite3_stmt *query, int64_t *value);

nanos query_time(sqlite3_stmt *query, int column);

/* "" for NULL. */
const char *query_text(sqlite3_stmt *query, int column);
