#include "probes/check/parts.h"

#include "base/debug.h"
#include "net/clock.h"
#include "probes/optional_server.h"
#include "session/lifecycle.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

void part_set(struct part *part, const char *option, const char *format, ...)
{
    assert(part->option_count < PART_OPTIONS);
    size_t index = part->option_count++;
    part->options[index].name = option;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part->options[index].value, sizeof part->options[index].value, format, arguments);
    va_end(arguments);
}

static json_t *list_part(struct parts *parts, const struct part *part, const char *status)
{
    json_t *entry = record_append(parts->record, KEY_PARTS);
    record_set_text(entry, KEY_PROBE, part->engine->name);
    record_set_text(entry, KEY_DIRECTION, direction_name(part->direction));
    record_set_text(entry, KEY_PURPOSE, part->purpose);
    record_set_text(entry, KEY_STATUS, status);
    return entry;
}

void parts_skip(struct parts *parts, const struct part *part, const char *reason)
{
    record_set_text(list_part(parts, part, "skipped"), KEY_REASON, reason);
    DEBUG_DECISION("check: skipping %s: %s", part->engine->name, reason);
}

void parts_retract(struct parts *parts)
{
    json_t *list = record_get(parts->record, KEY_PARTS);
    json_array_remove(list, json_array_size(list) - 1);
}

static bool prepare_job(const struct parts *parts, const struct part *part, struct job *job)
{
    struct failure *failure = &parts->session->failure;
    if (!job_init(job, part->engine))
        return failure_set_errno(failure, "cannot start %s", part->engine->name);
    bool forward = part->direction != REVERSE && parts_measure(parts, FORWARD);
    bool ready = job_inherit(job, parts->job, false, failure);
    if (ready && (parts->alone ? part->direction == REVERSE : part->direction != FORWARD))
        ready =
            options_set_named(job->sets, JOB_SETS, forward ? "bidir" : "reverse", NULL, failure);
    for (size_t i = 0; ready && i < part->option_count; i++)
        ready = options_set_named(job->sets, JOB_SETS, part->options[i].name,
                                  part->options[i].value, failure);
    return ready && job_validate(job, failure);
}

struct relay {
    session_listener *listener;
    void *context;
    char step[64];
};

/* Says which part each line of progress is from. */
static void relay_event(void *context, sonde_event kind, json_t *event)
{
    const struct relay *relay = context;
    const char *message = record_text(event, KEY_MESSAGE);
    if (message) {
        char line[HOST_NAME_BYTES + 300];
        snprintf(line, sizeof line, "%s: %s", relay->step, message);
        record_set_text(event, KEY_MESSAGE, line);
    }
    relay->listener(relay->context, kind, event);
}

static void run_job(struct parts *parts, const struct part *part, const struct job *job,
                    json_t *record)
{
    struct session *session = parts->session;
    struct relay relay = {session->listener, session->listener_context, ""};
    const char *direction = direction_name(part->direction);
    snprintf(relay.step, sizeof relay.step, "%s%s%s",
             part->purpose ? part->purpose : part->engine->name, direction ? " " : "",
             direction ? direction : "");
    DEBUG_DECISION("check: running %s", relay.step);
    for (size_t i = 0; i < part->option_count; i++)
        DEBUG_STEP("check: with --%s=%s", part->options[i].name, part->options[i].value);
    session->listener = relay.listener ? relay_event : NULL;
    session->listener_context = &relay;
    session->settings = job_settings(job);
    if (parts->alone)
        job->engine->conduct(job, session, record);
    else if (session->control || connect_to_optional_server(job, session, parts->record))
        job_run_test(job, session, record);
    session->settings = job_settings(parts->job);
    session->listener = relay.listener;
    session->listener_context = relay.context;
}

/* What a part's failure means for those after it. */
static void take_stock(struct parts *parts, const struct part *part)
{
    struct session *session = parts->session;
    enum cause cause = session->failure.cause;
    parts->udp_blocked |= cause == CAUSE_UDP_BLOCKED && !part->purpose;
    if (cause == CAUSE_CANCELLED || cause == CAUSE_TIMEOUT)
        parts->stopped = "the check was stopped";
    else if (cause == CAUSE_KEY || cause == CAUSE_NOT_ALLOWED || cause == CAUSE_QUEUE_FULL ||
             cause == CAUSE_BUSY)
        parts->stopped = "the server refused the check";
    else if (cause == CAUSE_SILENCE || cause == CAUSE_NOT_SONDED ||
             (cause == CAUSE_CONNECTION_REFUSED && parts->alone) ||
             (!parts->alone && !session->control))
        parts->stopped = "the server cannot be reached";
    else if (cause == CAUSE_CLOSED || cause == CAUSE_PROTOCOL)
        session_disconnect(session);
}

static void take_common_keys(json_t *record, const json_t *own)
{
    static const enum key keys[] = {KEY_FAMILY, KEY_SOURCE_ADDRESS, KEY_TARGET_ADDRESS,
                                    KEY_TARGET_VERSION, KEY_TARGET_KERNEL};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        record_set_text(record, keys[i], record_text(own, keys[i]));
    if (record_get(own, METRIC_QUEUED_S))
        record_set(record, METRIC_QUEUED_S,
                   fmax(record_number(record, METRIC_QUEUED_S), 0) +
                       record_number(own, METRIC_QUEUED_S));
}

/* The check gives up its turn first, or the part would wait behind it. */
static json_t *run_apart(struct session *session, const struct job *job)
{
    session_disconnect(session);
    struct session apart;
    session_init(&apart, job_settings(job), true, session->cancel_fd);
    apart.deadline = session->deadline;
    return job_measure(job, &apart);
}

static void count_bytes(json_t *record, const json_t *own)
{
    double bytes = fmax(record_number(record, KEY_TESTED_BYTES), 0);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        bytes += fmax(record_number(record_figures(own, direction), METRIC_BYTES), 0);
    if (bytes > 0)
        record_set_count(record, KEY_TESTED_BYTES, (int64_t)bytes);
}

static json_t *run_once(struct parts *parts, const struct part *part)
{
    struct job job;
    bool ready = prepare_job(parts, part, &job);
    if (ready && part->has_own_connection) {
        json_t *own = run_apart(parts->session, &job);
        job_free(&job);
        return own;
    }
    json_t *own = ready ? job_record(&job) : json_object();
    if (ready)
        run_job(parts, part, &job, own);
    job_free(&job);
    record_set_outcome(own, &parts->session->failure);
    take_common_keys(parts->record, own);
    return own;
}

json_t *parts_run(struct parts *parts, const struct part *part)
{
    if (parts->stopped) {
        parts_skip(parts, part, parts->stopped);
        return NULL;
    }
    struct session *session = parts->session;
    nanos began = clock_monotonic();
    json_t *own = run_once(parts, part);
    /* Between tests, the server ends a turn that has lasted its --max-time. */
    if (session->failure.cause == CAUSE_CLOSED && !record_get(own, KEY_TARGET_VERSION)) {
        json_decref(own);
        session_disconnect(session);
        session->failure = (struct failure){0};
        own = run_once(parts, part);
    }
    json_t *entry = list_part(parts, part, record_text(own, KEY_STATUS));
    record_set(entry, METRIC_ELAPSED_S,
               nanos_to_seconds(clock_monotonic() - began) -
                   fmax(record_number(own, METRIC_QUEUED_S), 0));
    record_set_json(entry, KEY_ERROR, json_incref(record_get(own, KEY_ERROR)));
    count_bytes(parts->record, own);
    if (!part->has_own_connection)
        take_stock(parts, part);
    if (has_failed(&session->failure) && (!part->purpose || parts->stopped))
        failure_set(&parts->first, session->failure.cause, "%s", session->failure.message);
    session->failure = (struct failure){0};
    return own;
}
