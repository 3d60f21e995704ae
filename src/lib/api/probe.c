#include "api/events.h"
#include "api/handles.h"
#include "net/thread.h"
#include "probes/series.h"
#include "session/keys.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>

struct outcome {
    sonde_status status;
    struct failure failure;
};

struct sonde_probe {
    struct job job;
    struct events events;
    int cancel_bell;
    pthread_t thread;
    bool running;
    struct outcome of_thread; /* the thread's own until it is joined */
    struct outcome outcome;
    json_t *event, *result;
};

sonde_probe *sonde_probe_new(const char *name)
{
    const struct engine *engine = engine_find(name);
    if (!engine) {
        errno = ENOENT;
        return NULL;
    }
    sonde_probe *probe = library_is_ready() ? calloc(1, sizeof *probe) : NULL;
    if (!probe)
        return NULL;
    probe->cancel_bell = bell_open();
    if (events_open(&probe->events) && probe->cancel_bell >= 0 && job_init(&probe->job, engine))
        return probe;
    int error = errno;
    sonde_probe_free(probe);
    errno = error;
    return NULL;
}

void sonde_probe_free(sonde_probe *probe)
{
    if (!probe)
        return;
    if (probe->running) {
        sonde_probe_cancel(probe);
        pthread_join(probe->thread, NULL);
    }
    job_free(&probe->job);
    events_close(&probe->events);
    close_fd(&probe->cancel_bell);
    json_decref(probe->event);
    json_decref(probe->result);
    free(probe);
}

struct job *probe_job(sonde_probe *probe)
{
    return &probe->job;
}

static void replace(json_t **slot, json_t *value)
{
    json_decref(*slot);
    *slot = value;
}

/* Makes a failure outside a run the handle's outcome, with a record like any other's. */
static sonde_status conclude(sonde_probe *probe, const struct failure *failure)
{
    if (!has_failed(failure))
        return SONDE_OK;
    probe->outcome = (struct outcome){cause_status(failure->cause), *failure};
    if (!probe->running) {
        replace(&probe->result, job_record(&probe->job));
        record_set_outcome(probe->result, failure);
    }
    return probe->outcome.status;
}

static bool is_idle(const sonde_probe *probe, struct failure *failure)
{
    return !probe->running || failure_set(failure, CAUSE_USAGE, "the probe is running");
}

static bool load_key(sonde_probe *probe,
                     bool (*add)(struct keyring *, const char *, struct failure *),
                     const char *source, struct failure *failure)
{
    struct keyring keys = {.count = 0};
    bool loaded = add(&keys, source, failure);
    if (loaded)
        probe->job.keys = keys;
    sodium_memzero(&keys, sizeof keys);
    return loaded;
}

sonde_status sonde_probe_set(sonde_probe *probe, const char *name, const char *value)
{
    struct failure failure = {0};
    name = name ? name : "";
    bool names_key = strcmp(name, "key-file") == 0 && value && *value;
    if (is_idle(probe, &failure) &&
        (!names_key || load_key(probe, keyring_add_file, value, &failure)))
        options_set_named(probe->job.sets, JOB_SETS, name, value, &failure);
    return conclude(probe, &failure);
}

sonde_status sonde_probe_set_key(sonde_probe *probe, const char *key)
{
    struct failure failure = {0};
    if (is_idle(probe, &failure))
        load_key(probe, keyring_add_text, key, &failure);
    return conclude(probe, &failure);
}

sonde_status sonde_probe_fail(sonde_probe *probe, const char *code, const char *message)
{
    enum cause cause = cause_from_code(code);
    struct failure failure = {0};
    failure_set(&failure, cause == CAUSE_NONE ? CAUSE_LOCAL : cause, "%s", message ? message : "");
    return conclude(probe, &failure);
}

static void post(void *context, sonde_event kind, json_t *event)
{
    sonde_probe *probe = context;
    record_set_text(event, KEY_PROBE, probe->job.engine->name);
    events_put(&probe->events, kind, event);
}

static void run(void *argument)
{
    sonde_probe *probe = argument;
    struct series series = {&probe->job, probe->cancel_bell, post, probe};
    probe->of_thread.status = series_run(&series, &probe->of_thread.failure);
    events_finish(&probe->events);
}

sonde_status sonde_probe_start(sonde_probe *probe)
{
    struct failure failure = {0};
    if (is_idle(probe, &failure)) {
        bell_clear(probe->cancel_bell);
        replace(&probe->result, NULL);
        probe->outcome = probe->of_thread = (struct outcome){0};
        probe->running = thread_start(&probe->thread, run, probe) ||
                         failure_set_errno(&failure, "cannot start the probe");
    }
    return conclude(probe, &failure);
}

int sonde_probe_fd(const sonde_probe *probe)
{
    return probe->events.bell;
}

sonde_event sonde_probe_next(sonde_probe *probe, const sonde_record **record)
{
    json_t *body = NULL;
    sonde_event kind = events_take(&probe->events, &body);
    if (kind == SONDE_EVENT_RECORD)
        replace(&probe->result, json_incref(body));
    if (kind == SONDE_EVENT_DONE) {
        pthread_join(probe->thread, NULL);
        probe->running = false;
        probe->outcome = probe->of_thread;
        body = json_incref(probe->result);
    }
    replace(&probe->event, body);
    if (record)
        *record = record_handle(body);
    return kind;
}

sonde_status sonde_probe_run(sonde_probe *probe)
{
    sonde_status status = sonde_probe_start(probe);
    if (status != SONDE_OK)
        return status;
    while (sonde_probe_next(probe, NULL) != SONDE_EVENT_DONE)
        poll_until(&(struct pollfd){.fd = sonde_probe_fd(probe), .events = POLLIN}, 1, NEVER);
    return probe->outcome.status;
}

void sonde_probe_cancel(sonde_probe *probe)
{
    bell_ring(probe->cancel_bell);
}

sonde_status sonde_probe_status(const sonde_probe *probe)
{
    return probe->outcome.status;
}

const sonde_record *sonde_probe_result(const sonde_probe *probe)
{
    return probe->running ? NULL : record_handle(probe->result);
}

const char *sonde_probe_error(const sonde_probe *probe)
{
    return probe->outcome.failure.message;
}
