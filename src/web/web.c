#include "web/web.h"

#include "api/handles.h"
#include "base/text.h"
#include "net/clock.h"
#include "probes/tcp/tcp.h"
#include "web/download.h"

#include <curl/curl.h>
#include <string.h>

/* The other options need a far end that takes orders. */
#define SETTINGS "target ipv4 ipv6 bind bind-dev tos dscp reverse every count label timeout silence"
#define TCP_OPTIONS "time bytes omit patience interval streams window mss length copy"

static struct {
    struct engine engine;
    struct url url;
} aimed;

static bool options_suit_url(const struct job *job, struct failure *failure)
{
    for (const struct options *set = job->sets; set != job->sets + JOB_SETS; set++)
        for (size_t i = 0; i < set->table->count; i++) {
            const char *name = set->table->rows[i].name;
            if (set->given[i] && !has_word(SETTINGS " " TCP_OPTIONS, name))
                return failure_set(failure, CAUSE_USAGE, "--%s does not go with a URL%s", name,
                                   strcmp(name, "port") == 0
                                       ? ": write the port there, as in http://HOST:8080/FILE"
                                       : ", which is only downloaded, as its server sees fit");
        }
    return true;
}

/* A TCP job with whichever of its options `job` has too. */
static bool derive_tcp_job(const struct job *job, struct job *tcp, struct failure *failure)
{
    const struct options *own = &job->sets[JOB_OWN];
    bool ready = job_init(tcp, &engine_tcp) || failure_set_errno(failure, "cannot start");
    if (ready && strcmp(job->engine->name, "check") == 0)
        ready = options_set_named(tcp->sets, JOB_SETS, "interval", "0", failure);
    for (size_t i = 0; ready && i < own->table->count; i++)
        if (own->given[i])
            ready = options_set_named(tcp->sets, JOB_SETS, own->table->rows[i].name, own->given[i],
                                      failure);
    return ready && job_validate(tcp, failure);
}

/* Frees `own`, a probe's own record, of which a check keeps the outcome. */
static void list_part(json_t *record, json_t *own)
{
    static const enum key listed[] = {KEY_PROBE, KEY_STATUS, METRIC_ELAPSED_S, KEY_ERROR};
    if (own && record_text_is(record, KEY_PROBE, "check")) {
        json_t *entry = record_append(record, KEY_PARTS);
        for (size_t i = 0; i < COUNT_OF(listed); i++)
            record_set_json(entry, listed[i], json_incref(record_get(own, listed[i])));
    }
    json_decref(own);
}

static void take_part(json_t *record, json_t *own, enum key key)
{
    record_set_json(record, key, json_incref(record_get(own, key)));
    list_part(record, own);
}

static void measure_site(struct site *site, const struct tcp_options *options, json_t *record)
{
    struct session *session = site->session;
    take_part(record, site_time_handshakes(site), KEY_RTT);
    if (record_text_is(record, KEY_PROBE, "check")) {
        session_report_progress(session, "tracing the route to %s", session->peer_name);
        take_part(record, site_trace(site, true), KEY_FORWARD);
    }
    if (has_failed(&session->failure))
        return;
    nanos began = clock_monotonic();
    download_measure(site, options, record);
    json_t *outcome = record_new(engine_tcp.name);
    record_set_json(outcome, KEY_REVERSE, json_incref(record_get(record, KEY_REVERSE)));
    record_set(outcome, METRIC_ELAPSED_S, nanos_to_seconds(clock_monotonic() - began));
    record_set_outcome(outcome, &session->failure);
    list_part(record, outcome);
}

static void conduct(const struct job *job, struct session *session, json_t *record)
{
    struct job tcp = {0};
    struct site site = {.job = job, .session = session};
    if (record_text_is(record, KEY_PROBE, engine_tcp.name))
        record_set_flag(record, KEY_OPTIONS_REVERSE, true);
    if (options_suit_url(job, &session->failure) && job_has_no_key(job, session, "a URL") &&
        derive_tcp_job(job, &tcp, &session->failure) && site_find(&site, &aimed.url, record))
        measure_site(&site, job_options(&tcp), record);
    site_leave(&site);
    job_free(&tcp);
}

bool web_aim(sonde_probe *probe, const char *url, struct failure *failure)
{
    struct job *job = probe_job(probe);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return failure_set(failure, CAUSE_LOCAL, "cannot start libcurl");
    aimed.engine = *job->engine;
    aimed.engine.validate = NULL;
    aimed.engine.conduct = conduct;
    job->engine = &aimed.engine;
    return url_parse(&aimed.url, url, CAUSE_USAGE, failure) &&
           options_set_named(job->sets, JOB_SETS, "target", aimed.url.target, failure);
}
