/* One test in the server, from its admitted request to the end of its thread. */
#pragma once

#include "iperf3/control.h"
#include "probes/job.h"
#include "server/allowance.h"
#include "server/server.h"
#include "session/control.h"
#include "session/mailbox.h"

struct connection;

struct test {
    TAILQ_ENTRY(test) entry;
    struct server *server;
    struct connection *connection;
    const struct dialect *dialect;
    struct job job;
    struct demand demand;
    union address client;
    uint64_t token, echoes;
    nanos started_at;
    size_t streams_seen; /* of an iperf3 client, whose streams carry no number */

    /* From test_start until `finished`, only the thread touches these. */
    struct allowance allowance; /* but for its counts it never changes */
    struct session session;
    struct control *control;
    struct iperf3_test iperf3; /* but its parameters and cookie never change */

    struct mailbox mailbox;
    pthread_t thread;
    bool running;
    atomic_bool finished;
};

static inline int test_tos(const struct test *test)
{
    return settings_tos(job_settings(&test->job));
}

/* Reads the request and holds it against the limits. NULL after a failure. */
struct test *test_admit(struct server *server, const json_t *request, const union address *client,
                        struct failure *failure);

/* The thread rings the server's bell when it has finished with `control`. */
bool test_start(struct test *test, struct control *control, struct failure *failure);

/* Waits for the thread, if any, and logs how the test ended. Accepts NULL. */
void test_free(struct test *test);

/* Among the running tests; NULL if none has this token. */
struct test *test_find(struct server *server, uint64_t token);

/* Whether it is an iperf3 test that has yet to see all its streams, and of that kind. */
bool test_lacks_streams(const struct test *test, enum link_kind kind);

/* iperf3's UDP hellos do not name their test, so one test per client address waits for them at a
 * time. NULL if none does. */
struct test *test_awaiting_hello(struct server *server, const union address *client);

/* Lets the tests that were held back for that reason go on. */
void tests_release_held(struct server *server);
