/* The archive: an SQLite file that holds every record whole, and beside the records the figures
 * that are watched over time, so that reading a series parses no JSON. See sonde-history(1).
 *
 * Whatever returns false has set the `failure` that archive_open was given. Free the lists after a
 * failure too. A process opens one file once at a time, and uses it from one thread at a time. */
#pragma once

#include "archive/samples.h"
#include "record/record.h"

struct archive;

enum archive_access { ARCHIVE_EXISTING, ARCHIVE_CREATE };

/* Whether `path` is a regular file that starts as an SQLite database does. */
bool is_database(const char *path);

/* NULL after a failure. A foreign file or a newer format is refused untouched. `path` and
 * `failure` must outlive the archive. */
struct archive *archive_open(const char *path, enum archive_access access, struct failure *failure);

/* An empty one that is gone once closed. `name` is for messages. */
struct archive *archive_open_scratch(const char *name, struct failure *failure);

/* Drops what was not committed. Accepts NULL. */
void archive_close(struct archive *archive);

/* A transaction, which keeps other writers waiting. Without one, each call commits by itself.
 * After a failure inside one, archive_commit drops it all and returns false. */
bool archive_begin(struct archive *archive);
bool archive_commit(struct archive *archive);

/* From here to archive_close or archive_commit, reads see no later write. Nobody has to wait. */
bool archive_hold_still(struct archive *archive);

/* ---- Records ---- */

/* Why archive_add would refuse it, or NULL. It needs "schema", "probe", "time" and "status". */
const char *archive_objection(const json_t *record);

/* A record that is there already, by its time and its "id" (or all of it, if it has none), adds
 * nothing. `text` is the record as one line of JSON, or NULL. `is_new` may be NULL. */
bool archive_add(struct archive *archive, const json_t *record, const char *text, bool *is_new);

/* From `since` up to but not including `until`. */
struct span {
    nanos since, until;
};
#define ALL_TIME ((struct span){0, INT64_MAX})

/* NULL matches anything. */
struct selection {
    const char *source, *target, *probe, *direction;
    struct span span;
};

/* Gives each record's JSON to `visit`, oldest first, until that returns false. */
bool archive_each_record(struct archive *archive, const struct selection *selection,
                         bool (*visit)(void *context, const char *text), void *context);

bool archive_count_before(struct archive *archive, nanos time, int64_t *old, int64_t *all);

/* Deletes the records before `time`, and the alarms that cleared before it, from an archive that
 * this process does not have open. It works on a full disk too. */
bool archive_prune(const char *path, nanos time, int64_t *deleted, struct failure *failure);

/* ---- Series ----
 * A record gives a sample to each direction that it has. Its "rtt" goes to the first of them
 * only. A failure goes to the directions that its options asked for, and without a family to the
 * family that was measured last. */

/* Texts that the records lack are "". */
struct series {
    int64_t id;
    char *source, *target, *probe, *direction, *family, *options;
    nanos first, last;
    uint32_t metrics; /* see series_has */
};

struct series_list {
    struct series *items;
    size_t count;
};

/* Ordered by source, target, probe and direction. `selection` may be NULL. */
bool archive_list_series(struct archive *archive, const struct selection *selection,
                         struct series_list *list);
void series_list_free(struct series_list *list);

/* The archived metrics, such as "throughput_bps" and "rtt.median_s", and "route".
 * NULL past the last. */
const char *archive_metric(size_t index);

/* Whether any sample has had that one of the archived metrics. */
bool series_has(const struct series *series, const char *metric);

/* For each of `keys`, replaces the contents of one of `samples` by every sample in the span, failed
 * ones too, oldest first. A key without a column of its own is read from the JSON, which is slow.
 */
bool archive_load_several(struct archive *archive, const struct series *series,
                          const char *const *keys, size_t count, struct span span,
                          struct samples *samples);

static inline bool archive_load(struct archive *archive, const struct series *series,
                                const char *key, struct span span, struct samples *samples)
{
    return archive_load_several(archive, series, &key, 1, span, samples);
}

/* A new reference to the series' newest record before `time`; NULL if there is none. */
json_t *archive_record_before(struct archive *archive, const struct series *series, nanos time);

static inline json_t *archive_last_record(struct archive *archive, const struct series *series)
{
    return archive_record_before(archive, series, INT64_MAX);
}

/* ---- Routes ---- */

struct route_period {
    nanos first, last; /* of the traces that saw it */
    char *hops;        /* see route.h */
    int64_t source_port;
    bool is_change; /* from the period before. Traces from different ports are not compared. */
};

struct route_history {
    struct route_period *items;
    size_t count;
};

/* Oldest first. Empty unless series_has "route". Addresses that take turns at a hop, as under
 * per-packet load balancing, are one route. */
bool archive_route_history(struct archive *archive, const struct series *series, struct span span,
                           struct route_history *history);
void route_history_free(struct route_history *history);

/* ---- Alarms, and other state between runs ---- */

struct stored_alarm {
    int64_t series;
    char metric[64];
    nanos raised;   /* with the two above, its identity */
    nanos cleared;  /* 0 while it lasts */
    nanos notified; /* the later of `raised` and `cleared` that has been notified, or 0 */
    json_t *detail; /* the alarm as notified; "message" is the line for a person */
};

struct stored_alarms {
    struct stored_alarm *items;
    size_t count;
};

/* Adds the alarm, or replaces the one with its identity. */
bool archive_store_alarm(struct archive *archive, const struct stored_alarm *alarm);

/* Oldest first. `series` is an id, or 0 for all. */
bool archive_list_alarms(struct archive *archive, int64_t series, struct stored_alarms *alarms);
void stored_alarms_free(struct stored_alarms *alarms);

/* A number under a name, such as when a job last ran. An unknown name leaves `*value`. */
bool archive_get_state(struct archive *archive, const char *name, int64_t *value);
bool archive_set_state(struct archive *archive, const char *name, int64_t value);
