/* The far end. One thread runs the event loop, which owns everything here; each running test
 * has a thread of its own, which borrows its control connection. */
#pragma once

#include "net/neighbours.h"
#include "server/config.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/queue.h"
#include "server/quota.h"
#include "wire/framing.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdatomic.h>

struct server {
    struct options options;
    struct keyring keys;
    struct keyring keys_without_file; /* those among them that a reload keeps */
    struct log log;
    const struct engine *(*find_engine)(const char *name);

    struct port port, iperf3_port;
    TAILQ_HEAD(, connection) connections;
    TAILQ_HEAD(, test) tests; /* those that are running */
    struct queue queue;
    struct quota quota;
    struct neighbours neighbours;
    struct shared_key cookie_key;

    struct event_base *base;
    struct event *tick, *bell_event;
    int bell;      /* a test has ended, or the queue has changed */
    int stop_bell; /* stays rung: it cancels every test */
    atomic_bool stopping, reloading;
    pthread_t thread;
    bool started, joined;
};

/* server_free is safe after a failure. */
bool server_init(struct server *server);
void server_free(struct server *server);

bool server_start(struct server *server, struct failure *failure);

/* From any thread or a signal handler. */
void server_stop(struct server *server);
void server_reload_keys(struct server *server);

void server_wait(struct server *server);

static inline const struct server_config *server_config(const struct server *server)
{
    return server->options.values;
}

/* The tick runs only while there is something to time. */
void server_need_tick(struct server *server);
