/* Between the files of the session layer. */
#pragma once

#include "session/control.h"
#include "session/mailbox.h"

enum { LINKS_WATCHED = LINK_KINDS * LINKS_MAX };

struct link {
    int fd;
    bool is_up;
    uint64_t cookie; /* from the server's challenge, if it sent one */
};

struct link_set {
    struct link links[LINKS_MAX];
    size_t count, pending;
    link_preparer *prepare;
    void *context;
    nanos opened_at;
};

struct links {
    struct link_set sets[LINK_KINDS];
    struct mailbox *mailbox; /* in the server */
    nanos next_hello;
};

/* Fills `fds`, of LINKS_WATCHED, with what pending links wait for, and brings `*deadline` forward
 * if they need attention sooner. Returns how many. */
size_t links_watch(struct session *session, struct pollfd *fds, nanos *deadline);

/* Acts on the same descriptors after the poll. */
void links_advance(struct session *session, const struct pollfd *fds, size_t count);

void links_confirm_udp(struct session *session, const json_t *message);

/* Whether UDP, tried in vain since then, counts as blocked. It does only while the peer is heard
 * over TCP: otherwise the path or the peer has died, or is held up. */
bool session_udp_is_overdue(const struct session *session, nanos since);

/* Polls once, for the session's own needs and the caller's descriptors. Returns how many of those
 * are ready. */
int session_turn(struct session *session, struct pollfd *fds, size_t count, nanos deadline);

bool session_is_over(const struct session *session);

/* Takes the whole messages that have been received, and acts on the session's own. */
void session_absorb(struct session *session);
void session_lose_connection(struct session *session);
void session_lose_patience(struct session *session);

json_t *progress_event(const char *message);

/* Gives the session its empty links. `mailbox` is NULL in the client. */
bool links_create(struct session *session, struct mailbox *mailbox);
void links_destroy(struct session *session);
