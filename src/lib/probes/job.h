/* An engine with its options set: what a client runs and a server is asked for. */
#pragma once

#include "probes/engine.h"
#include "wire/framing.h"

enum { JOB_SETTINGS, JOB_OWN, JOB_SETS };

struct job {
    const struct engine *engine;
    struct options sets[JOB_SETS];
    struct keyring keys; /* a client uses the first */
};

/* job_free is safe after a failure, and on a zeroed struct. */
bool job_init(struct job *job, const struct engine *engine);
void job_free(struct job *job);

static inline const struct settings *job_settings(const struct job *job)
{
    return job->sets[JOB_SETTINGS].values;
}

static inline const void *job_options(const struct job *job)
{
    return job->sets[JOB_OWN].values;
}

/* For a job that is part of another: takes its keys and settings, and if asked its directions. */
bool job_inherit(struct job *job, const struct job *parent, bool directions,
                 struct failure *failure);

bool job_validate(const struct job *job, struct failure *failure);

/* For a server that is not a sonded, named by `flag`. Fails the session if the job has a key,
 * which would otherwise be ignored in silence. */
bool job_has_no_key(const struct job *job, struct session *session, const char *flag);

/* A new record with the job's target, labels and options. */
json_t *job_record(const struct job *job);

/* One test on the session's connection, from the request to its end. */
void job_run_test(const struct job *job, struct session *session, json_t *record);

/* Connects, runs one test and disconnects. */
void job_run_with_sonded(const struct job *job, struct session *session, json_t *record);

/* One whole measurement, from the name to the outcome, on a fresh session. */
json_t *job_measure(const struct job *job, struct session *session);
