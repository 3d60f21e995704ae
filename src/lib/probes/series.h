/* A run of a job: one measurement, or repeated samples under --every and --count. */
#pragma once

#include "probes/job.h"

struct series {
    const struct job *job;
    int cancel_fd;
    session_listener *listener; /* is given each record as SONDE_EVENT_RECORD */
    void *context;
};

/* Each sample connects anew, so a series outlives a restart of the server. `failure` is given the
 * last cause. */
sonde_status series_run(const struct series *series, struct failure *failure);
