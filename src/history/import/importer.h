/* Records on their way into the archive, in batches: it is locked only while one is written.
 * A thread writes each batch while the next is read, so the archive, `failure`, `added` and `known`
 * are the caller's only after importer_flush. */
#pragma once

#include "archive/entry.h"

#include <pthread.h>

enum { BATCH_RECORDS = 8000 };

struct batch {
    struct entry *entries[BATCH_RECORDS];
    size_t count, bytes;
};

/* Starts zeroed but for the first three members. */
struct importer {
    struct archive *archive;
    struct failure *failure; /* the archive's */
    const char *tool;
    int64_t added, known, refused;

    struct batch batches[2]; /* they take turns at being filled and written */
    size_t batches_begun;
    pthread_t writer;
    bool is_writing, has_failed;
};

/* Takes over `record`, which the archive must have no objection to. `text` is its JSON or NULL.
 * False once the archive has failed. */
bool importer_add(struct importer *importer, json_t *record, const char *text);

/* Counts something that was left out, and says why for the first few. */
void importer_refuse(struct importer *importer, const char *name, size_t line, const char *why);

/* Commits what is waiting. */
bool importer_flush(struct importer *importer);
