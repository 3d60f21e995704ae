/* One test in the server, from its admitted request to the end of its thread. */
#pragma once

#include "probe/job.h"
#include "server/server.h"
#include "session/control.h"
#include "session/mailbox.h"

struct connection;

struct test {
    TAILQ_ENTRY(test) entry;
    struct server *server;
    struct connection *connection;
    struct job job;
    struct demand demand;
    union address client;
    uint64_t token, echoes;
    nanos started_at;

    /* From test_start until `finished`, only the thread touches these. */
    struct session session;
    struct control *control;

    struct mailbox mailbox;
    pthread_t thread;
    bool running;
    atomic_bool finished;
};

/* Reads the request and holds it against the limits. NULL after a failure. */
struct test *test_admit(struct server *server, const json_t *request, const union address *client,
                        struct failure *failure);

/* The thread rings the server's bell when it has finished with `control`. */
bool test_start(struct test *test, struct control *control, struct failure *failure);

/* Waits for the thread, if any, and logs how the test ended. Accepts NULL. */
void test_free(struct test *test);

/* Among the running tests; NULL if none has this token. */
struct test *test_find(struct server *server, uint64_t token);
