/* A sweep's folder: its plan in sweep.json, and a record a line in cells.jsonl. */
#pragma once

#include "sweep/results.h"

#include <stdio.h>

/* Starts zeroed but for `path` and, if wanted, the visitor. */
struct folder {
    const char *path;
    void (*visit)(void *context, const json_t *record); /* each measured cell that is read, once */
    void *context;

    struct plan plan;
    struct results results;
    size_t unreadable;  /* lines that were passed over */
    off_t length;       /* of the whole lines that were read */
    bool lacks_newline; /* after the last of them */
    bool is_recoded;    /* they are not UTF-8, so none can be added */
    FILE *cells;
    bool is_ours; /* folder_begin succeeded */
};

/* Changes nothing. */
bool folder_read(struct folder *folder, struct failure *failure);

/* Takes over `plan`, and reads what the folder has of it, if there is a folder. Refuses the folder
 * of another sweep. Changes nothing. */
bool folder_adopt(struct folder *folder, struct plan *plan, struct failure *failure);

/* After folder_adopt: makes the folder, stores the plan, and keeps other sweeps out. */
bool folder_begin(struct folder *folder, struct failure *failure);

/* The record is on the disk when this returns true; it is in the results in any case. */
bool folder_append(struct folder *folder, const json_t *record, struct failure *failure);

/* Makes the folder at `path` and those above it, if need be. */
bool folder_make(const char *path, struct failure *failure);

/* Replaces PATH/NAME atomically. */
bool folder_put_json(const char *path, const char *name, const json_t *value,
                     struct failure *failure);

void folder_close(struct folder *folder);

/* Whether a report's page and summary would replace no file of the user's there. */
bool folder_takes_report(const char *path, struct failure *failure);
