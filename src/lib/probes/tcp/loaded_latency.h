/* What other traffic suffers during a transfer: the delay and loss of a light stream of echoes. */
#pragma once

#include "session/echo.h"
#include "stats/delay_histogram.h"

enum { LOADED_LATENCY_KEPT = 2048 };

struct loaded_latency {
    struct echo echo;
    nanos origin, last_sent;
    uint64_t resolved; /* requests up to the last one answered; later ones may be in flight */

    /* The first requests are kept singly, until it is known where the start-up ended. */
    struct {
        nanos sent_at, rtt;
    } early[LOADED_LATENCY_KEPT];
    struct delay_histogram later;
};

/* NULL if it cannot be opened. The other functions accept NULL, and do nothing. */
struct loaded_latency *loaded_latency_new(struct session *session);
void loaded_latency_free(struct loaded_latency *latency);

/* Sends a request if one is due, in view of the bytes that the transfer has delivered. */
void loaded_latency_send(struct loaded_latency *latency, uint64_t delivered);

/* Replies carry kernel timestamps, so they can wait to be collected. */
void loaded_latency_collect(struct loaded_latency *latency);

/* Adds the figures for the requests from `since` after its start. */
void loaded_latency_report(const struct loaded_latency *latency, nanos since, json_t *figures);
