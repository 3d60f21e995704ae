#include "session/mailbox.h"

#include "net/thread.h"

enum { EMPTY = -1, TAKEN = -2 };

bool mailbox_open(struct mailbox *mailbox, size_t slots)
{
    for (enum link_kind kind = LINK_TCP; kind < LINK_KINDS; kind++)
        for (size_t i = 0; i < LINKS_MAX; i++)
            atomic_init(&mailbox->fds[kind][i], EMPTY);
    atomic_init(&mailbox->error, 0);
    atomic_init(&mailbox->overlapped, false);
    atomic_init(&mailbox->held, false);
    mailbox->slots = MIN(slots, LINKS_MAX);
    mailbox->bell = bell_open();
    return mailbox->bell >= 0;
}

void mailbox_close(struct mailbox *mailbox)
{
    for (enum link_kind kind = LINK_TCP; kind < LINK_KINDS; kind++)
        for (size_t i = 0; i < mailbox->slots; i++) {
            int fd = mailbox_take(mailbox, kind, i);
            close_fd(&fd);
        }
    close_fd(&mailbox->bell);
}

bool mailbox_wants(const struct mailbox *mailbox, enum link_kind kind, size_t index)
{
    return index < mailbox->slots && atomic_load(&mailbox->fds[kind][index]) == EMPTY;
}

void mailbox_put(struct mailbox *mailbox, enum link_kind kind, size_t index, int fd)
{
    atomic_store(&mailbox->fds[kind][index], fd);
    bell_ring(mailbox->bell);
}

void mailbox_fail(struct mailbox *mailbox, int error)
{
    atomic_store(&mailbox->error, error);
    bell_ring(mailbox->bell);
}

int mailbox_take(struct mailbox *mailbox, enum link_kind kind, size_t index)
{
    atomic_int *slot = &mailbox->fds[kind][index];
    return atomic_load(slot) >= 0 ? atomic_exchange(slot, TAKEN) : -1;
}
