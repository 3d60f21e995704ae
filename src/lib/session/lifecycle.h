/* How tests begin and end on a control connection, which can carry several in turn. */
#pragma once

#include "session/session.h"
#include "wire/framing.h"

struct mailbox;

/* ---- The client ---- */

/* Connects to the target's sonded and, if there is a key, agrees on it. */
bool session_connect(struct session *session, const struct keyring *keys, json_t *record);

/* Sends the request, which it takes over, and waits in the queue until the test starts. Sets the
 * record's "queued_s" and the target's versions. */
bool session_begin_test(struct session *session, json_t *request, json_t *record);

/* Closes the links, tells the server how the test ended and notes an overlap in the record. */
void session_end_test(struct session *session, json_t *record);

void session_disconnect(struct session *session);

/* ---- The server, whose event loop has read the request ---- */

/* Borrows `control` and `mailbox`, and tells the client to start. */
bool session_begin_serving(struct session *session, struct control *control,
                           struct mailbox *mailbox);

/* Closes the links and tells the client how this half ended. Returns once the client's has too:
 * until then the token stays valid and the turn in the queue is kept. */
void session_end_serving(struct session *session);
