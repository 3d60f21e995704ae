/* A server on loopback and a client job, with an engine of the tests' own that uses every kind of
 * link. */
#pragma once

#include "probes/job.h"
#include "server/server.h"

/* Sends each link's number over it and counts the right answers: "forward.tcp", "forward.udp".
 * Options: "streams"; "linger", which stays until cancelled; "light"; "far-fails"; "time". */
extern const struct engine engine_rig;

/* `options` are names and values in turn, ending in NULL; "key" adds a key. */
void rig_serve(struct server *server, const char *const *options);

struct client {
    struct job job;
    struct session session;
    int cancel_bell;
    json_t *record;
    pthread_t thread;
    atomic_int place;      /* the last that it was told */
    atomic_bool measuring; /* its links are up */
};

void client_init(struct client *client, int port, const char *const *options);
void client_run(struct client *client);
void client_start(struct client *client);
void client_cancel(struct client *client);
void client_join(struct client *client);
void client_free(struct client *client);

/* Runs one client and returns its record, for json_decref. */
json_t *rig_measure(int port, const char *const *options);

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_OPTIONS ((const char *const[]){NULL})

/* The suite's time limit ends a wait that never does. */
#define WAIT_UNTIL(condition)                                                                      \
    while (!(condition))                                                                           \
    poll(NULL, 0, 1)

#define assert_error(record, code) ck_assert_pstr_eq(json_text_at(record, "error.code"), code)
#define assert_ok(record) ck_assert_pstr_eq(json_text_at(record, "error.message"), NULL)
