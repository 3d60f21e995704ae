#include "archive/internal.h"

#include "base/debug.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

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

/* Moves `*reached` on towards `time`. */
static bool take_step(struct archive *archive, nanos time, nanos *reached, int64_t *deleted)
{
    nanos end = time;
    if (!limit_step(archive, &end) || !delete_before(archive, end, deleted) ||
        (end == time && !delete_empty_series(archive)) || !give_back_space(archive))
        return false;
    *reached = end;
    return true;
}

/* Where each write takes new blocks, as on Btrfs and ZFS, one without a journal could fail midway.
 */
static bool overwrites_in_place(const char *path)
{
    struct statfs disk;
    return statfs(path, &disk) == 0 &&
           (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC ||
            disk.f_type == TMPFS_MAGIC);
}

/* Deleting needs room for its log. Where there is none, a step keeps its journal in memory, and
 * no signal that can be held back interrupts it. */
static bool take_step_in_place(const char *path, nanos time, nanos *reached, int64_t *deleted,
                               struct failure *failure)
{
    DEBUG_DECISION("the disk is full: pruning a step in place");
    struct archive *archive = archive_new(path, ARCHIVE_EXISTING, failure);
    bool is_good = archive && archive_connect(archive, ARCHIVE_EXISTING, true) &&
                   archive_execute(archive, "PRAGMA wal_checkpoint(TRUNCATE)");
    if (is_good) {
        sigset_t all;
        sigset_t usual;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &usual);
        is_good = archive_execute(archive, "PRAGMA journal_mode = MEMORY") &&
                  take_step(archive, time, reached, deleted);
        is_good = archive_execute(archive, "PRAGMA journal_mode = WAL") && is_good;
        pthread_sigmask(SIG_SETMASK, &usual, NULL);
    }
    archive_close(archive);
    return is_good;
}

bool archive_prune(const char *path, nanos time, int64_t *deleted, struct failure *failure)
{
    *deleted = 0;
    for (nanos reached = -1; reached < time;) {
        struct failure usual = {0};
        struct archive *archive = archive_new(path, ARCHIVE_EXISTING, &usual);
        bool is_good = archive && archive_connect(archive, ARCHIVE_EXISTING, false);
        while (is_good && reached < time)
            is_good = take_step(archive, time, &reached, deleted);
        bool is_full = archive && archive->is_full;
        archive_close(archive);
        if (!is_good && !(is_full && overwrites_in_place(path)))
            return failure_pass(failure, &usual);
        if (!is_good && !take_step_in_place(path, time, &reached, deleted, failure))
            return false;
    }
    return true;
}

bool archive_count_before(struct archive *archive, nanos time, int64_t *old, int64_t *all)
{
    static const char sql[] = "SELECT count(*) FROM records WHERE time < ?";
    return query_run(archive, archive_query(archive, sql, "t", time), old) &&
           query_run(archive, archive_query(archive, "SELECT count(*) FROM records", ""), all);
}
