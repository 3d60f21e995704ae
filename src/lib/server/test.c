#include "server/test.h"

#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"
#include "session/lifecycle.h"
#include "session/request.h"

#include <sodium.h>

/* For setting up and for the results, on top of --max-time. */
#define GRACE (15 * SECOND)

/* Links beside the streams, such as one for feedback. */
enum { SPARE_LINKS = 4 };

static bool read_request(struct test *test, const json_t *request, struct failure *failure)
{
    const char *name = record_text(request, "probe");
    const struct engine *engine = test->server->find_engine(name);
    if (!engine || !engine->serve)
        return failure_set(failure, CAUSE_VERSION, "its sonded %s has no probe '%.40s'; upgrade it",
                           SONDE_VERSION, name ? name : "");
    struct job *job = &test->job;
    if (!job_init(job, engine))
        return failure_set_errno(failure, "cannot take the request");
    if (!request_read_options(request, job->sets, JOB_SETS, failure) || !job_validate(job, failure))
        return false;
    test->demand = engine->demand(job_options(job), job_settings(job));
    return config_admits(server_config(test->server), &test->demand, failure);
}

struct test *test_admit(struct server *server, const json_t *request, const union address *client,
                        struct failure *failure)
{
    struct test *test = calloc(1, sizeof *test);
    if (!test) {
        failure_set_errno(failure, "cannot take the request");
        return NULL;
    }
    test->server = server;
    test->client = *client;
    if (read_request(test, request, failure))
        return test;
    test_free(test);
    return NULL;
}

static void run(void *argument)
{
    struct test *test = argument;
    if (session_begin_serving(&test->session, test->control, &test->mailbox))
        test->job.engine->serve(&test->session, job_options(&test->job));
    session_end_serving(&test->session);
    atomic_store(&test->finished, true);
    bell_ring(test->server->bell);
}

static bool disturbs(const struct test *one, const struct test *other)
{
    return one->demand.loads || (one->demand.queues && other->demand.queues);
}

static void mark_overlaps(struct test *test)
{
    struct test *other = NULL;
    TAILQ_FOREACH (other, &test->server->tests, entry) {
        if (disturbs(other, test))
            atomic_store(&test->mailbox.overlapped, true);
        if (disturbs(test, other))
            atomic_store(&other->mailbox.overlapped, true);
    }
}

static void prepare_session(struct test *test)
{
    const struct server_config *config = server_config(test->server);
    struct session *session = &test->session;
    session_init(session, job_settings(&test->job), false, test->server->stop_bell);
    session->peer = test->client;
    socket_local_address(test->control->fd, &session->local);
    session->token = test->token;
    if (config->no_limits)
        return;
    session->limits = (struct test_limits){config->max_time, config->max_streams, config->max_rate};
    session->deadline = test->started_at + config->max_time + GRACE;
}

bool test_start(struct test *test, struct control *control, struct failure *failure)
{
    test->control = control;
    test->started_at = clock_monotonic();
    randombytes_buf(&test->token, sizeof test->token);
    prepare_session(test);
    if (mailbox_open(&test->mailbox, (size_t)test->demand.streams * DIRECTIONS + SPARE_LINKS)) {
        mark_overlaps(test);
        test->running = thread_start(&test->thread, run, test);
    }
    if (!test->running) {
        failure_set_errno(failure, "cannot start the test");
        mailbox_close(&test->mailbox);
        return false;
    }
    TAILQ_INSERT_TAIL(&test->server->tests, test, entry);
    return true;
}

static void log_outcome(const struct test *test)
{
    const struct failure *failure = &test->session.failure;
    server_log(test->server, &test->client, "%s %s %s%s%s", test->job.engine->name,
               has_failed(failure) ? "broke off after" : "done in",
               time_phrase(nanos_to_seconds(clock_monotonic() - test->started_at)).text,
               has_failed(failure) ? ": " : "", failure->message);
}

void test_free(struct test *test)
{
    if (!test)
        return;
    if (test->running) {
        pthread_join(test->thread, NULL);
        TAILQ_REMOVE(&test->server->tests, test, entry);
        mailbox_close(&test->mailbox);
        log_outcome(test);
    }
    job_free(&test->job);
    free(test);
}

struct test *test_find(struct server *server, uint64_t token)
{
    struct test *test = NULL;
    TAILQ_FOREACH (test, &server->tests, entry)
        if (test->token == token)
            break;
    return test;
}
