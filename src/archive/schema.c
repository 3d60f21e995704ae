/* The file's format. Archives are kept for good: a change here takes a new FORMAT, a migration and
 * a new fixture beside the old. */
#include "archive/internal.h"

#include "base/bytes.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1, APPLICATION_ID = 0x536f6e64 /* "Sond" */ };
enum { HEADER_BYTES = 100, APPLICATION_ID_AT = 68 };

/* Times are milliseconds since the epoch. A record's identity starts with its time, so that new
 * entries of the index fall together, as random ids would not. */
static const char tables[] =
    "CREATE TABLE records (id INTEGER PRIMARY KEY, time INTEGER NOT NULL,"
    " digest INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (time, digest));"
    "CREATE TABLE series (id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL,"
    " target TEXT NOT NULL, probe TEXT NOT NULL, direction TEXT NOT NULL, options TEXT NOT NULL,"
    " family TEXT NOT NULL, metrics INTEGER NOT NULL DEFAULT 0,"
    " UNIQUE (source, target, probe, direction, options, family));"
    "CREATE TABLE samples (series INTEGER NOT NULL, time INTEGER NOT NULL,"
    " record INTEGER NOT NULL, flags INTEGER NOT NULL, route INTEGER, value REAL,"
    " throughput_bps REAL, available_bps REAL, capacity_bps REAL, cross_bps REAL,"
    " loss_ratio REAL, jitter_s REAL, loaded_rtt_s REAL, mtu_bytes REAL, hop_count REAL,"
    " rtt_min_s REAL, rtt_median_s REAL, rtt_p95_s REAL, rtt_loss_ratio REAL,"
    " PRIMARY KEY (series, time, record)) WITHOUT ROWID;"
    "CREATE TABLE routes (id INTEGER PRIMARY KEY, hops TEXT NOT NULL,"
    " source_port INTEGER NOT NULL, UNIQUE (hops, source_port));"
    "CREATE TABLE alarms (series INTEGER NOT NULL, metric TEXT NOT NULL, raised INTEGER NOT NULL,"
    " cleared INTEGER NOT NULL, told INTEGER NOT NULL, json TEXT,"
    " PRIMARY KEY (series, metric, raised));"
    "CREATE TABLE state (name TEXT PRIMARY KEY, value INTEGER NOT NULL);";

/* Each has one of the 32 bits of a series' `metrics`, as the route has. */
enum {
    ARCHIVED_METRICS = 0
#define METRIC(name, key, probes, traits, title, help) +!!((traits)&TRAIT_ARCHIVED) /* NOLINT */
#include "record/metrics.def"
};
_Static_assert(1 + ARCHIVED_METRICS <= 32, "too many archived metrics");

__attribute__((unused)) static bool is_among_first_archived(const struct metric *metric)
{
    return metric && metric->traits & TRAIT_ARCHIVED &&
           metric <= metric_with(TRAIT_ARCHIVED, METRIC_COLUMN_COUNT - 2);
}

const char *archive_metric(size_t index)
{
    static const char *const columns[METRIC_COLUMN_COUNT] = {
        "route",     "value",      "throughput_bps", "available_bps", "capacity_bps",
        "cross_bps", "loss_ratio", "jitter_s",       "loaded_rtt_s",  "mtu_bytes",
        "hop_count", "rtt.min_s",  "rtt.median_s",   "rtt.p95_s",     "rtt.loss_ratio"};
    if (index < METRIC_COLUMN_COUNT) {
        assert(index == COLUMN_ROUTE || is_among_first_archived(metric_find(columns[index])));
        return columns[index];
    }
    /* Those with a column are the table's first, and the route is no metric. */
    const struct metric *later = metric_with(TRAIT_ARCHIVED, index - 1);
    return later ? later->key : NULL;
}

/* Returns how much there was, or -1 with errno set. Leaves a pipe unread. */
static ssize_t read_header(const char *path, uint8_t header[HEADER_BYTES])
{
    struct stat file;
    if (stat(path, &file) != 0)
        return -1;
    errno = S_ISDIR(file.st_mode) ? EISDIR : ESPIPE;
    int fd = S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return -1;
    ssize_t length = read(fd, header, HEADER_BYTES);
    close(fd);
    return length;
}

static bool is_sqlite_header(const uint8_t *header, ssize_t length)
{
    static const char magic[] = "SQLite format 3";
    return length == HEADER_BYTES && memcmp(header, magic, sizeof magic) == 0;
}

bool is_database(const char *path)
{
    uint8_t header[HEADER_BYTES];
    return is_sqlite_header(header, read_header(path, header));
}

/* Without SQLite, which would replay another program's journal and leave files beside it. */
bool schema_check_header(const char *path, enum archive_access access, struct failure *failure)
{
    uint8_t header[HEADER_BYTES];
    ssize_t length = read_header(path, header);
    if (length == 0 || (length < 0 && errno == ENOENT && access == ARCHIVE_CREATE))
        return true;
    if (length < 0)
        return failure_set_errno(failure, "cannot open the archive %s", path);
    bool is_sqlite = is_sqlite_header(header, length);
    if (is_sqlite && get_big_endian(header + APPLICATION_ID_AT, 4) == APPLICATION_ID)
        return true;
    return failure_set(failure, CAUSE_INPUT, "%s is not a Sonde archive%s; it was left as it is",
                       path, is_sqlite ? " but another program's database" : "");
}

static bool read_format(struct archive *archive, int64_t *format)
{
    return query_run(archive, archive_query(archive, "PRAGMA user_version", ""), format);
}

static bool create_tables(struct archive *archive, int64_t *format)
{
    char marker[96];
    snprintf(marker, sizeof marker, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, FORMAT);
    /* The pragma takes the write lock. On its own it would commit a header without our marker,
     * which a second process, or the next after a kill, would take for another program's. */
    bool has_lock = archive_execute(archive, "BEGIN; PRAGMA auto_vacuum = INCREMENTAL");
    /* Another process may have come first. */
    if (has_lock && read_format(archive, format) && *format == 0 &&
        archive_execute(archive, tables) && archive_execute(archive, marker))
        *format = FORMAT;
    return archive_commit(archive);
}

/* The switch does not wait for other connections as a write does. */
static bool use_wal(struct archive *archive)
{
    int result = SQLITE_BUSY;
    for (int tries = 0; result == SQLITE_BUSY && tries < 500; tries++) {
        sqlite3_sleep(tries ? 10 : 0);
        result = sqlite3_exec(archive->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) & 0xff;
    }
    return result == SQLITE_OK || archive_fail(archive);
}

bool schema_prepare(struct archive *archive, enum archive_access access)
{
    int64_t format = 0;
    if (!read_format(archive, &format))
        return false;
    if (format == 0 && access == ARCHIVE_CREATE && !create_tables(archive, &format))
        return false;
    if (format == 0)
        return failure_set(archive->failure, CAUSE_INPUT, "%s is empty, not a Sonde archive",
                           archive->path);
    if (format != FORMAT)
        return failure_set(archive->failure, CAUSE_INPUT,
                           "%s has format %lld, from a newer Sonde; this one reads format %d, and "
                           "left it as it is",
                           archive->path, (long long)format, FORMAT);
    return access != ARCHIVE_CREATE || use_wal(archive);
}
