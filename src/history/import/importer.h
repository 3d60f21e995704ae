/* Records on their way into the archive, in batches: it is locked only while one is written. */
#pragma once

#include "history/archive/entry.h"

enum { BATCH_RECORDS = 2000 };

/* Starts zeroed but for the first three members. */
struct importer {
    struct archive *archive;
    struct failure *failure; /* the archive's */
    const char *tool;
    int64_t added, known, refused;

    struct entry *batch[BATCH_RECORDS];
    size_t count, bytes;
};

/* Takes over `record`, which the archive must have no objection to. `text` is its JSON or NULL.
 * False once the archive has failed. */
bool importer_add(struct importer *importer, json_t *record, const char *text);

/* Counts something that was left out, and says why for the first few. */
void importer_refuse(struct importer *importer, const char *name, size_t line, const char *why);

/* Commits what is waiting. */
bool importer_flush(struct importer *importer);
