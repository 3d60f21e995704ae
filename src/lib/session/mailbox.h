/* What the server's event loop passes to the thread of a running test. */
#pragma once

#include "session/links.h"

#include <stdatomic.h>

struct mailbox {
    int bell;
    size_t slots; /* of each kind */
    atomic_int fds[LINK_KINDS][LINKS_MAX];
    atomic_int error; /* why a link could not be taken, as an errno; or 0 */
    atomic_bool overlapped;
    atomic_bool held; /* the test must not ask for its streams yet */
};

/* mailbox_close is safe after a failure too. */
bool mailbox_open(struct mailbox *mailbox, size_t slots);
void mailbox_close(struct mailbox *mailbox);

/* For the loop. Each slot is filled once, and the mailbox takes over `fd`. */
bool mailbox_wants(const struct mailbox *mailbox, enum link_kind kind, size_t index);
void mailbox_put(struct mailbox *mailbox, enum link_kind kind, size_t index, int fd);
void mailbox_fail(struct mailbox *mailbox, int error);

/* For the test: the descriptor, once; otherwise -1. */
int mailbox_take(struct mailbox *mailbox, enum link_kind kind, size_t index);
