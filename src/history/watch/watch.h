/* Alarms over an archive: found, given their context, stored, and notified once.
 *
 * archive_list_alarms then has them all. The "detail" of each is the JSON that sonde-history(1)
 * describes, and its "metric" is a kept metric or "reachability". One with "part_of" belongs to the
 * event of another, and is not notified. */
#pragma once

#include "archive/archive.h"
#include "history/analysis/alarms.h"
#include "history/names.h"

/* Judges the samples that came since the last pass. `selection` may be NULL; its span is not used.
 * `failure` is the archive's. */
bool watch_update(struct archive *archive, const struct selection *selection, enum alarm_rule rule,
                  struct failure *failure);

/* Ends the open alarms of the selected series without a recovery: their level is the new normal. */
bool watch_accept(struct archive *archive, const struct selection *selection);

struct notifier {
    char *const *command; /* run for each event, which is its stdin; NULL prints to stdout */
    bool is_jsonl;        /* for stdout */
    struct names names;
};

/* Notifies each raising or clearing that is still due. One whose notification fails stays due.
 * Events that were over long before the newest sample are passed over; sonde-history(1) says when.
 * With `is_all`, it sends every event and marks none. */
bool watch_notify(struct archive *archive, const struct selection *selection,
                  const struct notifier *notifier, bool is_all, struct failure *failure);

/* One event. */
bool notifier_send(const struct notifier *notifier, const json_t *event, struct failure *failure);
