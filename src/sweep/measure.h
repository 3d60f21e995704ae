/* Runs one probe on this host. */
#pragma once

#include "base/failure.h"
#include "base/json.h"
#include "base/nanos.h"

struct measurement {
    const char *probe;
    const json_t *options; /* [name, value or null] */
    const char *key;       /* or NULL */
    nanos deadline;        /* monotonic */
    int stop_fd;           /* cancels it once readable; -1 for none */

    /* Optional: called at each event, and with NULL a few times a second. */
    void (*observe)(void *context, sonde_event kind, const json_t *event);
    void *context;
};

/* The record, whatever became of the probe; NULL only if memory ran out. If `obstacle` has failed,
 * nothing is sent and the record is of that. */
json_t *measure(const struct measurement *measurement, const struct failure *obstacle);
