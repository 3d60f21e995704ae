#include "history/import/importer.h"

#include "cli/console.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 4 << 20, REFUSALS_SHOWN = 10 };

bool importer_add(struct importer *importer, json_t *record, const char *text)
{
    struct entry *entry = entry_new(record, text, importer->failure);
    json_decref(record);
    if (!entry)
        return false;
    importer->batch[importer->count++] = entry;
    importer->bytes += strlen(entry->json);
    bool is_full = importer->count == BATCH_RECORDS || importer->bytes >= BATCH_BYTES;
    return !is_full || importer_flush(importer);
}

void importer_refuse(struct importer *importer, const char *name, size_t line, const char *why)
{
    if (importer->refused++ < REFUSALS_SHOWN)
        console_message(importer->tool, "%s:%zu: %s", name, line, why);
}

static bool write_batch(struct importer *importer)
{
    if (!archive_begin(importer->archive))
        return false;
    int64_t added = 0;
    bool is_new = false;
    for (size_t i = 0;
         i < importer->count && archive_add_entry(importer->archive, importer->batch[i], &is_new);
         i++)
        added += is_new;
    if (!archive_commit(importer->archive))
        return false;
    importer->added += added;
    importer->known += (int64_t)importer->count - added;
    return true;
}

bool importer_flush(struct importer *importer)
{
    bool is_written = importer->count == 0 || write_batch(importer);
    for (size_t i = 0; i < importer->count; i++)
        free(importer->batch[i]);
    importer->count = importer->bytes = 0;
    return is_written;
}
