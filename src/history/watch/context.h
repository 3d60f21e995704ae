/* What else was going on when an alarm came. */
#pragma once

#include "archive/archive.h"

/* What is asked of each alarm for each other, and so is found once. */
struct alarm_place {
    const struct series *series; /* NULL if it has been pruned, or was not selected */
    size_t path;                 /* the first series with the same source and target */
    struct span onset;
};

/* The selected series of an archive, and every alarm. */
struct scene {
    struct archive *archive;
    struct series_list series;
    struct stored_alarms alarms;
    struct alarm_place *places; /* one for each alarm */
    size_t *counted_for;        /* for each path: 1 + the last alarm that counted it */
};

/* scene_free is needed after a failure too. */
bool scene_load(struct scene *scene, struct archive *archive, const struct selection *selection,
                struct failure *failure);
void scene_free(struct scene *scene);

/* The metrics that raise alarms, the most important first. NULL past the last. */
const char *watched_metric(size_t index);
bool series_is_watched(const struct series *series, const char *metric);

/* Gives the alarm at `index` its context and message. If it belongs to an event that another alarm
 * of its path has announced, it gets that one's "id" as "part_of". */
bool context_add(struct scene *scene, size_t index);
