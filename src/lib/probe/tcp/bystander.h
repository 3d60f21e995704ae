/* What other traffic suffers during a transfer: the delay and loss of a light stream of echoes. */
#pragma once

#include "estimate/delay_histogram.h"
#include "session/echo.h"

enum { BYSTANDER_KEPT = 2048 };

struct bystander {
    struct echo echo;
    nanos origin, last_sent;
    uint64_t resolved; /* requests up to the last one answered; later ones may be in flight */

    /* The first requests are kept singly, until it is known where the start-up ended. */
    struct {
        nanos sent_at, rtt;
    } early[BYSTANDER_KEPT];
    struct delay_histogram later;
};

/* NULL if it cannot be opened. The other functions accept NULL, and do nothing. */
struct bystander *bystander_new(struct session *session);
void bystander_free(struct bystander *bystander);

/* Sends a request if one is due, in view of the bytes that the transfer has delivered. */
void bystander_send(struct bystander *bystander, uint64_t delivered);

/* Replies carry kernel timestamps, so they can wait to be collected. */
void bystander_collect(struct bystander *bystander);

/* Adds the figures for the requests from `since` after its start. */
void bystander_report(const struct bystander *bystander, nanos since, json_t *figures);
