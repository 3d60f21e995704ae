/* Events on their way from a probe's thread to its caller. */
#pragma once

#include "base/json.h"

#include <pthread.h>
#include <sonde/sonde.h>

enum { EVENTS_KEPT = 4096 };

struct events {
    pthread_mutex_t lock;
    json_t *waiting; /* pairs of kind and body */
    bool done;       /* SONDE_EVENT_DONE follows those; a flag, so that it cannot be lost */
    int bell;        /* rung while there is something to take */
};

/* events_close is safe after a failure. */
bool events_open(struct events *events);
void events_close(struct events *events);

/* Takes over `body`, which the other thread must not share. */
void events_put(struct events *events, sonde_event kind, json_t *body);
void events_finish(struct events *events);

/* The caller owns `*body`, which is NULL for SONDE_EVENT_NONE and SONDE_EVENT_DONE. */
sonde_event events_take(struct events *events, json_t **body);
