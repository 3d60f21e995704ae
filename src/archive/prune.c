#include "archive/internal.h"

/* Small steps let other writers in, and need little room in the log on a disk that is filling. */
#define RECORDS_A_STEP "2000"

/* Moves `*time` back to where one step ends. */
static bool limit_step(struct archive *archive, nanos *time)
{
    static const char sql[] = "SELECT time + 1 FROM records WHERE time < ? ORDER BY time"
                              " LIMIT 1 OFFSET " RECORDS_A_STEP;
    sqlite3_stmt *query = archive_query(archive, sql, "t", *time);
    if (query_next(query))
        *time = query_time(query, 0);
    return query_end(archive, query);
}

static bool delete_before(struct archive *archive, nanos time, int64_t *deleted)
{
    static const char *const steps[] = {
        "DELETE FROM alarms WHERE cleared BETWEEN 1 AND ? - 1",
        "DELETE FROM samples WHERE series IN (SELECT id FROM series) AND time < ?",
        "DELETE FROM records WHERE time < ?"};
    if (!archive_begin(archive))
        return false;
    bool is_good = true;
    for (size_t i = 0; is_good && i < COUNT_OF(steps); i++)
        is_good = query_run(archive, archive_query(archive, steps[i], "t", time), NULL);
    int records = sqlite3_changes(archive->db);
    if (!archive_commit(archive))
        return false;
    *deleted += records;
    return true;
}

static bool delete_empty_series(struct archive *archive)
{
    if (!archive_begin(archive))
        return false;
    archive_execute(archive,
                    "DELETE FROM series WHERE NOT EXISTS (SELECT * FROM samples WHERE series = id);"
                    "DELETE FROM alarms WHERE series NOT IN (SELECT id FROM series)");
    return archive_commit(archive);
}

static bool give_back_space(struct archive *archive)
{
    for (int64_t before = INT64_MAX, pages = 0;; before = pages) {
        if (!query_run(archive, archive_query(archive, "PRAGMA freelist_count", ""), &pages))
            return false;
        if (pages == 0 || pages >= before)
            return true;
        if (!archive_execute(archive, "PRAGMA incremental_vacuum(500)"))
            return false;
    }
}

bool archive_prune(struct archive *archive, nanos time, int64_t *deleted)
{
    *deleted = 0;
    for (nanos reached = 0; reached < time;) {
        reached = time;
        if (!limit_step(archive, &reached) || !delete_before(archive, reached, deleted))
            return false;
    }
    return delete_empty_series(archive) && give_back_space(archive);
}
