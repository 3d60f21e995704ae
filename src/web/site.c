#include "web/site.h"

#include "net/tcp_tuning.h"
#include "probes/rtt/rtt.h"
#include "probes/trace/trace.h"
#include "record/findings.h"
#include "web/request.h"

#include <stdio.h>

enum { MOST_REDIRECTS = 10 };

static bool prepare(struct session *session, int fd, size_t index, void *context)
{
    (void)index, (void)context;
    return tcp_tune(fd, &(struct tcp_tuning){0}, false, session->local_name, &session->failure);
}

/* Returns whether the server redirected, and site->url now leads there. */
static bool ask(struct site *site, json_t *record)
{
    struct session *session = site->session;
    int fd =
        session_dial_stream(session, 0, &(struct dialing){SOCK_STREAM, .prepare = prepare}, record);
    if (fd < 0)
        return false;
    struct request request;
    bool moved = request_send(&request, session, &site->url, fd) && request.redirect &&
                 url_parse(&site->url, request.redirect, CAUSE_HTTP, &session->failure);
    request_close(&request);
    return moved;
}

bool site_find(struct site *site, const struct url *url, json_t *record)
{
    struct session *session = site->session;
    site->url = *url;
    site->settings = *session->settings;
    site->settings.target = site->url.target;
    site->settings.reverse = true;
    session->settings = &site->settings;
    record_set_text(record, KEY_URL, url->shown);
    session_report_progress(session, "asking for %s", url->shown);
    int redirects = 0;
    while (ask(site, record))
        if (++redirects > MOST_REDIRECTS)
            return failure_set(&session->failure, CAUSE_HTTP,
                               "%.200s redirects more than %d times, probably in a loop",
                               url->shown, MOST_REDIRECTS);
    if (has_failed(&session->failure))
        return false;
    if (redirects > 0)
        record_add_finding(record, FINDING_REDIRECTED, DIRECTIONS,
                           "The URL redirects to %.200s, and the figures are for that server.",
                           site->url.shown);
    return true;
}

void site_leave(struct site *site)
{
    site->session->settings = job_settings(site->job);
}

/* `options` has names and values in turn, and ends in NULL. */
static json_t *run(struct site *site, const struct engine *engine, const char *const *options)
{
    struct session *session = site->session, own;
    struct failure failure = session->failure;
    struct job job;
    char port[8];
    snprintf(port, sizeof port, "%d", address_port(&session->peer));
    if (!job_init(&job, engine))
        failure_set_errno(&failure, "cannot start %s", engine->name);
    bool ready = !has_failed(&failure) && job_inherit(&job, site->job, false, &failure) &&
                 options_set_named(job.sets, JOB_SETS, "target", address_text(&session->peer).text,
                                   &failure) &&
                 options_set_named(job.sets, JOB_SETS, "tcp", port, &failure);
    for (; ready && *options; options += 2)
        ready = options_set_named(job.sets, JOB_SETS, options[0], options[1], &failure);
    json_t *record = NULL;
    if (ready) {
        session_init(&own, job_settings(&job), true, session->cancel_fd);
        own.deadline = session->deadline;
        record = job_measure(&job, &own);
        if (own.failure.cause == CAUSE_CANCELLED || own.failure.cause == CAUSE_TIMEOUT)
            failure = own.failure;
    }
    job_free(&job);
    failure_pass(&session->failure, &failure);
    return record;
}

json_t *site_time_handshakes(struct site *site)
{
    return run(site, &engine_rtt, (const char *const[]){"packets", "10", NULL});
}

json_t *site_trace(struct site *site, bool with_names)
{
    /* A Linux router answers six probes at once, which makes three for each of two traces. */
    return run(site, &engine_trace,
               (const char *const[]){"time", with_names ? "4" : "2", "queries", "3", "numeric",
                                     with_names ? "false" : "true", NULL});
}
