/* A control connection: framing on a non-blocking socket. The server's event loop drives it between
 * tests, and a session during one. */
#pragma once

#include "base/failure.h"
#include "base/nanos.h"
#include "wire/framing.h"

/* Reset for each request. */
struct test_state {
    bool requested; /* heartbeats flow */
    bool started;
    bool peer_ended;
    bool overlapped; /* the client has been told so */
};

struct control {
    int fd;
    struct framing framing;
    nanos last_heard, last_sent;
    nanos revived_at; /* when the peer was last heard after a lapse */
    struct test_state test;
    json_t *backlog; /* messages that the engine has yet to see */
    size_t backlog_bytes;
    json_t *message;
};

/* Takes over `fd`. */
void control_init(struct control *control, int fd, bool is_client);
void control_close(struct control *control);
void control_free(struct control **control); /* closes what session_dial made, or NULL */

/* Forgets what the last test left. */
void control_reset_test(struct control *control);

/* Queues a message, which it takes over, and writes what the socket accepts. A broken connection
 * shows in control_receive, after the peer's last words. False as for framing_put. */
bool control_send(struct control *control, const char *type, json_t *body);
void control_flush(struct control *control);

/* Reads from the socket once, for framing_take. False if the peer has closed it. */
bool control_receive(struct control *control);

/* Whether the peer has missed a heartbeat. */
bool control_has_lapsed(const struct control *control, nanos now);

/* Sends a heartbeat if one is due, and returns when the next is. */
nanos control_keep_alive(struct control *control, nanos silence);

/* The first message of either end, with a fresh nonce. */
json_t *hello_new(bool keyed);

/* A failure as the body of an "end" or "refused" message. */
json_t *failure_to_message(const struct failure *failure);
