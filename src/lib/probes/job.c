#include "probes/job.h"

#include "net/clock.h"
#include "session/lifecycle.h"
#include "session/request.h"

#include <sodium.h>
#include <string.h>

bool job_init(struct job *job, const struct engine *engine)
{
    *job = (struct job){.engine = engine};
    return options_init(&job->sets[JOB_SETTINGS], &settings_table) &&
           options_init(&job->sets[JOB_OWN], &engine->options);
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < JOB_SETS; i++)
        options_free(&job->sets[i]);
    sodium_memzero(&job->keys, sizeof job->keys);
}

bool job_inherit(struct job *job, const struct job *parent, bool directions,
                 struct failure *failure)
{
    const struct options *settings = &parent->sets[JOB_SETTINGS];
    for (size_t i = 0; i < settings->table->count; i++) {
        const struct sonde_option *row = &settings->table->rows[i];
        bool is_direction = strcmp(row->name, "reverse") == 0 || strcmp(row->name, "bidir") == 0;
        if (settings->given[i] && (directions || !is_direction) &&
            !options_set(&job->sets[JOB_SETTINGS], row, settings->given[i], failure))
            return false;
    }
    job->keys = parent->keys;
    return true;
}

bool job_validate(const struct job *job, struct failure *failure)
{
    const struct engine *engine = job->engine;
    return settings_validate(job_settings(job), failure) &&
           (!engine->validate || engine->validate(job_options(job), job_settings(job), failure));
}

bool job_has_no_key(const struct job *job, struct session *session, const char *flag)
{
    return job->keys.count == 0 ||
           failure_set(&session->failure, CAUSE_USAGE,
                       "%s goes with neither a key nor --ssh: they need sonded", flag);
}

json_t *job_record(const struct job *job)
{
    const struct settings *settings = job_settings(job);
    json_t *record = record_new(job->engine->name);
    char host[HOST_NAME_BYTES];
    int port = 0;
    if (settings->target && split_host_port(settings->target, host, sizeof host, &port))
        record_set_text(record, KEY_TARGET, host);
    record_add_labels(record, &settings->labels);
    for (size_t i = 0; i < JOB_SETS; i++)
        record_add_options(record, &job->sets[i]);
    return record;
}

void job_run_test(const struct job *job, struct session *session, json_t *record)
{
    json_t *request = request_new(job->engine->name, job->sets, JOB_SETS);
    if (session_begin_test(session, request, record)) {
        session_report_progress(session, "measuring %s", session->peer_name);
        job->engine->run(session, job_options(job), record);
    }
    session_end_test(session, record);
}

void job_run_with_sonded(const struct job *job, struct session *session, json_t *record)
{
    if (session_connect(session, &job->keys, record))
        job_run_test(job, session, record);
    session_disconnect(session);
}

/* The time in the queue is no part of the measurement. */
static void set_times(json_t *record, nanos elapsed)
{
    double queued_s = fmax(record_number(record, METRIC_QUEUED_S), 0);
    double elapsed_s = nanos_to_seconds(elapsed) - queued_s;
    record_set(record, METRIC_ELAPSED_S, elapsed_s);
    record_set_time(record, KEY_TIME, clock_wall() - nanos_from_seconds(elapsed_s));
}

json_t *job_measure(const struct job *job, struct session *session)
{
    nanos began = clock_monotonic();
    json_t *record = job_record(job);
    if (job_validate(job, &session->failure))
        (job->engine->conduct ? job->engine->conduct : job_run_with_sonded)(job, session, record);
    set_times(record, clock_monotonic() - began);
    record_set_outcome(record, &session->failure);
    return record;
}
