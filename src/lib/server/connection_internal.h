/* Between a connection and the dialect that it speaks. */
#pragma once

#include "server/connection.h"
#include "server/test.h"

#define LINGER_TIME (2 * SECOND)

enum stage {
    STAGE_PREAMBLE,
    STAGE_HELLO,
    STAGE_IDLE, /* a request may come */
    STAGE_QUEUED,
    STAGE_RUNNING,
    STAGE_LEAVING, /* refused: it stays open a moment, so that the refusal is not lost to a reset */
    STAGE_GONE,    /* to be freed by whoever called into it */
};

struct connection {
    TAILQ_ENTRY(connection) entry;
    struct server *server;
    struct port *port;
    const struct dialect *dialect;
    enum stage stage;
    union address peer;
    struct control control;
    struct event *readable;
    nanos deadline;
    uint8_t preamble[PREAMBLE_BYTES_MAX];
    size_t preamble_length;
    struct test *test;
    struct turn turn;
    size_t place_sent;
    unsigned refusals;   /* since its last test */
    bool has_asked;      /* for a test, so its handshake is over */
    bool holds_turn;     /* between its tests too */
    nanos turn_deadline; /* so that it cannot do so for ever */
};

/* Fails with CAUSE_NOT_ALLOWED, and refuses the connection, unless --allow has the client. */
bool connection_is_allowed(struct connection *connection);

/* Starts an admitted test, which it takes over, or has it wait its turn. */
void connection_submit(struct connection *connection, struct test *test);

/* A client that is past the handshake may ask again, if its dialect allows; any other is shown
 * out. */
void connection_refuse(struct connection *connection, const struct failure *failure);
void connection_refuse_because(struct connection *connection, enum cause cause,
                               const char *message);

/* Refuses it and shows it out, whatever its stage. */
void connection_dismiss(struct connection *connection, const struct failure *failure);

/* Makes it a stream of a running test, if that still wants it. Returns whether it did. */
bool connection_hand_over(struct connection *connection, struct test *test, size_t stream);
