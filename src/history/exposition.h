/* An archive's present state in Prometheus's text format. */
#pragma once

#include "archive/archive.h"

/* Where a record has the aliases of its ends, so that they go with it into other archives. */
#define SOURCE_ALIAS "labels.source_alias"
#define TARGET_ALIAS "labels.target_alias"

/* The newest record and the alarm state of each series that has a record since the selection's
 * start. For free(). NULL after a failure, which is the archive's own or else `failure`. */
char *exposition_of(struct archive *archive, const struct selection *selection,
                    struct failure *failure);
