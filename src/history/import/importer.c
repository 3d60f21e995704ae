#include "history/import/importer.h"

#include "cli/console.h"
#include "net/thread.h"

#include <stdlib.h>
#include <string.h>

/* Batches start small, so that a disk with little room still takes some. */
enum { FIRST_RECORDS = 2000, BATCH_BYTES = 8 << 20, REFUSALS_SHOWN = 10 };

static struct batch *batch_to_fill(struct importer *importer)
{
    return &importer->batches[importer->batches_begun % 2];
}

static struct batch *batch_to_write(struct importer *importer)
{
    return &importer->batches[(importer->batches_begun + 1) % 2];
}

static void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        free(batch->entries[i]);
    batch->count = batch->bytes = 0;
}

static bool store(struct importer *importer, const struct batch *batch)
{
    if (!archive_begin(importer->archive))
        return false;
    int64_t added = 0;
    bool is_new = false;
    for (size_t i = 0;
         i < batch->count && archive_add_entry(importer->archive, batch->entries[i], &is_new); i++)
        added += is_new;
    if (!archive_commit(importer->archive))
        return false;
    importer->added += added;
    importer->known += (int64_t)batch->count - added;
    return true;
}

static void write_batch(void *context)
{
    struct importer *importer = context;
    importer->has_failed = !store(importer, batch_to_write(importer));
}

static void await_writer(struct importer *importer)
{
    if (importer->is_writing)
        pthread_join(importer->writer, NULL);
    importer->is_writing = false;
}

/* False if an earlier batch failed; this one is then dropped. */
static bool hand_over(struct importer *importer)
{
    await_writer(importer);
    bool is_good = !importer->has_failed;
    importer->batches_begun++;
    if (is_good && batch_to_write(importer)->count > 0) {
        importer->is_writing = thread_start(&importer->writer, write_batch, importer);
        if (!importer->is_writing)
            write_batch(importer);
    }
    batch_clear(batch_to_fill(importer));
    return is_good;
}

bool importer_add(struct importer *importer, json_t *record, const char *text)
{
    struct failure failure = {0};
    struct entry *entry = entry_new(record, text, &failure);
    json_decref(record);
    if (!entry) {
        await_writer(importer);
        return failure_set(importer->failure, failure.cause, "%s", failure.message);
    }
    struct batch *batch = batch_to_fill(importer);
    batch->entries[batch->count++] = entry;
    batch->bytes += strlen(entry->json);
    size_t most = MIN(FIRST_RECORDS * (importer->batches_begun + 1), BATCH_RECORDS);
    return (batch->count < most && batch->bytes < BATCH_BYTES) || hand_over(importer);
}

void importer_refuse(struct importer *importer, const char *name, size_t line, const char *why)
{
    if (importer->refused++ < REFUSALS_SHOWN)
        console_message(importer->tool, "%s:%zu: %s", name, line, why);
}

bool importer_flush(struct importer *importer)
{
    hand_over(importer);
    await_writer(importer);
    batch_clear(batch_to_write(importer));
    return !importer->has_failed;
}
