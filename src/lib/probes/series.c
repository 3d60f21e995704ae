#include "probes/series.h"

#include "format/average.h"
#include "net/clock.h"

struct tally {
    int64_t taken, failed;
    sonde_status last_failure;
    json_t *averages; /* NULL for a single measurement */
};

static void open_session(struct session *session, const struct series *series, nanos deadline)
{
    session_init(session, job_settings(series->job), true, series->cancel_fd);
    session->deadline = deadline;
    session->listener = series->listener;
    session->listener_context = series->context;
}

static void take_sample(const struct series *series, struct session *session, struct tally *tally)
{
    json_t *record = job_measure(series->job, session);
    tally->taken++;
    if (tally->averages && session->failure.cause != CAUSE_USAGE) {
        record_set_count(record, KEY_SAMPLE, tally->taken);
        record_set_text(record, KEY_GROUP, record_text(tally->averages, KEY_GROUP));
        record_add_averages(record, tally->averages);
    }
    if (has_failed(&session->failure)) {
        tally->failed++;
        tally->last_failure = record ? record_status(record) : SONDE_FAILED;
    }
    series->listener(series->context, SONDE_EVENT_RECORD, record);
}

static bool ends_series(enum cause cause)
{
    return cause == CAUSE_USAGE || cause == CAUSE_TIMEOUT || cause == CAUSE_CANCELLED;
}

/* Samples keep to the grid: one that runs long gives up the slots that it covered. */
static nanos next_slot(nanos began, nanos every)
{
    return every ? began + ((clock_monotonic() - began) / every + 1) * every : 0;
}

sonde_status series_run(const struct series *series, struct failure *failure)
{
    const struct settings *settings = job_settings(series->job);
    nanos began = clock_monotonic();
    nanos deadline = settings->timeout ? began + settings->timeout : NEVER;
    int64_t wanted = settings->count ? settings->count : settings->every ? INT64_MAX : 1;
    struct tally tally = {.averages = settings->count || settings->every ? json_object() : NULL};
    record_set_new_id(tally.averages, KEY_GROUP);

    struct session session;
    open_session(&session, series, deadline);
    do {
        take_sample(series, &session, &tally);
        if (has_failed(&session.failure))
            *failure = session.failure;
        if (tally.taken == wanted || ends_series(session.failure.cause))
            break;
        open_session(&session, series, deadline);
    } while (session_poll(&session, NULL, 0, next_slot(began, settings->every)) != WAKE_OVER);
    json_decref(tally.averages);

    if (tally.failed == tally.taken)
        return tally.last_failure;
    /* Whether --timeout falls in a sample or between two is chance, and must not show. */
    bool cut_short = tally.taken < settings->count || session.failure.cause == CAUSE_TIMEOUT;
    if (cut_short)
        *failure = session.failure;
    return tally.failed > 0 || cut_short ? SONDE_PARTIAL : SONDE_OK;
}
