#include "server/test.h"

#include "base/debug.h"
#include "base/text.h"
#include "base/units.h"
#include "net/clock.h"
#include "net/thread.h"
#include "server/access.h"
#include "session/request.h"
#include "wire/datagram.h"

#include <sodium.h>

/* For setting up and for the results, on top of --max-time. */
#define GRACE (15 * SECOND)

/* Links beside the streams, such as one for feedback. */
enum { SPARE_LINKS = 4 };

static bool read_request(struct test *test, const json_t *request, struct failure *failure)
{
    const char *name = record_text(request, KEY_PROBE);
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
    return allowance_admits(&test->allowance, &test->demand, clock_monotonic(), failure);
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
    test->allowance = allowance_for(&server->options, &server->quota, client,
                                    access_is_unauthenticated(server, client));
    bool admitted = read_request(test, request, failure);
    DEBUG_DECISION("server: %s %s under the limits for %s clients: %s",
                   admitted ? "admitted" : "refused", address_text(client).text,
                   test->allowance.is_unauthenticated ? "unauthenticated" : "trusted",
                   admitted ? record_text(request, KEY_PROBE) : failure->message);
    if (admitted)
        return test;
    test_free(test);
    return NULL;
}

static void run(void *argument)
{
    struct test *test = argument;
    test->dialect->serve(test);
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

static void spend(void *allowance, enum traffic traffic, int64_t bytes, struct failure *failure)
{
    allowance_spend(allowance, traffic, bytes, clock_monotonic(), failure);
}

static void prepare_session(struct test *test)
{
    const struct server_config *config = server_config(test->server);
    struct session *session = &test->session;
    session_init(session, job_settings(&test->job), false, test->server->stop_bell);
    session->peer = test->client;
    socket_local_address(test->control->fd, &session->local);
    session->rtt = socket_rtt(test->control->fd);
    text_copy_printable(session->peer_name, sizeof session->peer_name,
                        address_text(&session->peer).text);
    session->token = test->token;
    session->scratch.folder = config->scratch;
    session->scratch.bytes = config->max_scratch;
    session->accountant = spend;
    session->accountant_context = &test->allowance;
    session->limits = test->allowance.limits;
    if (session->limits.time)
        session->deadline = test->started_at + session->limits.time + GRACE;
}

bool test_start(struct test *test, struct control *control, struct failure *failure)
{
    test->control = control;
    test->started_at = test->allowance.started_at = clock_monotonic();
    randombytes_buf(&test->token, sizeof test->token);
    prepare_session(test);
    if (mailbox_open(&test->mailbox, (size_t)test->demand.streams * DIRECTIONS + SPARE_LINKS)) {
        mark_overlaps(test);
        atomic_store(&test->mailbox.held, test_lacks_streams(test, LINK_UDP) &&
                                              test_awaiting_hello(test->server, &test->client));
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
    log_line(&test->server->log,
             test->allowance.is_unauthenticated ? LOG_UNAUTHENTICATED_TEST : LOG_ALWAYS,
             &test->client, "%s%s %s %s, %s%s%s", test->dialect->log_prefix, test->job.engine->name,
             has_failed(failure) ? "broke off after" : "done in",
             time_phrase(nanos_to_seconds(clock_monotonic() - test->started_at)).text,
             size_phrase((double)test->allowance.moved).text, has_failed(failure) ? ": " : "",
             failure->message);
}

void test_free(struct test *test)
{
    if (!test)
        return;
    if (test->running) {
        pthread_join(test->thread, NULL);
        TAILQ_REMOVE(&test->server->tests, test, entry);
        mailbox_close(&test->mailbox);
        test->allowance.moved += (int64_t)test->echoes * 2 * DATAGRAM_ECHO_BYTES;
        allowance_settle(&test->allowance, clock_monotonic());
        log_outcome(test);
    }
    job_free(&test->job);
    free(test);
}

struct test *test_find(struct server *server, uint64_t token)
{
    struct test *test = NULL;
    TAILQ_FOREACH (test, &server->tests, entry)
        if (test->token == token && test->dialect == &dialect_sonde)
            break;
    return test;
}

bool test_lacks_streams(const struct test *test, enum link_kind kind)
{
    const struct iperf3_parameters *parameters = &test->iperf3.parameters;
    return parameters->udp == (kind == LINK_UDP) &&
           test->streams_seen < iperf3_stream_count(parameters);
}

struct test *test_awaiting_hello(struct server *server, const union address *client)
{
    struct test *test = NULL;
    TAILQ_FOREACH (test, &server->tests, entry)
        if (test_lacks_streams(test, LINK_UDP) && !atomic_load(&test->mailbox.held) &&
            address_same_host(&test->client, client))
            break;
    return test;
}

void tests_release_held(struct server *server)
{
    struct test *test = NULL;
    TAILQ_FOREACH (test, &server->tests, entry)
        if (atomic_load(&test->mailbox.held) && !test_awaiting_hello(server, &test->client)) {
            atomic_store(&test->mailbox.held, false);
            bell_ring(test->mailbox.bell);
        }
}
