/* A time series in CSV: each row becomes a record. */
#pragma once

#include "history/csv/csv.h"
#include "history/import/importer.h"

/* What the file does not say. All but `target` may be NULL. */
struct csv_destination {
    const char *source, *target, *probe, *direction, *metric;
};

/* Whether a CSV column can be stored under that key. */
bool is_importable_metric(const char *key);

/* Adds all of the file or, with a message and a refusal, none. False once the archive has failed.
 */
bool import_csv(struct importer *importer, struct source *source, const struct csv_options *options,
                const struct csv_destination *destination);
