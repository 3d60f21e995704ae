#include "session/internal.h"

#include "net/clock.h"
#include "net/obstacle.h"
#include "net/thread.h"
#include "wire/datagram.h"
#include "wire/preamble.h"

#include <errno.h>
#include <stdlib.h>

#define AWAITING_TURN (100 * MILLISECOND)

bool links_create(struct session *session, struct mailbox *mailbox)
{
    session->links = calloc(1, sizeof *session->links);
    if (!session->links)
        return failure_set_errno(&session->failure, "cannot start the test");
    session->links->mailbox = mailbox;
    return true;
}

void links_destroy(struct session *session)
{
    for (enum link_kind kind = LINK_TCP; session->links && kind < LINK_KINDS; kind++)
        for (size_t i = 0; i < session->links->sets[kind].count; i++)
            close_fd(&session->links->sets[kind].links[i].fd);
    free(session->links);
    session->links = NULL;
}

int links_fd(const struct session *session, enum link_kind kind, size_t index)
{
    const struct link_set *set = &session->links->sets[kind];
    return index < set->count && set->links[index].is_up ? set->links[index].fd : -1;
}

static void mark_up(struct link_set *set, size_t index)
{
    set->pending -= !set->links[index].is_up;
    set->links[index].is_up = true;
}

void links_close(struct session *session, enum link_kind kind, size_t index)
{
    struct link_set *set = &session->links->sets[kind];
    if (index >= set->count)
        return;
    mark_up(set, index);
    close_fd(&set->links[index].fd);
}

bool session_udp_is_overdue(const struct session *session, nanos since)
{
    /* The control connection works, so a dozen unanswered tries are not bad luck. */
    nanos patience = MIN(session->settings->silence, MAX(3 * SECOND, 12 * session->rtt));
    nanos now = clock_monotonic();
    return now >= MAX(since, session->control->revived_at) + patience &&
           !control_has_lapsed(session->control, now);
}

bool session_fail_udp_blocked(struct session *session)
{
    const union address *server = session->is_client ? &session->peer : &session->local;
    return failure_set(&session->failure, CAUSE_UDP_BLOCKED,
                       "TCP reaches %s, but UDP does not get through; open UDP port %d there and "
                       "let its replies back in",
                       session->is_client ? session->peer_name : session->local_name,
                       address_port(server));
}

static bool run_preparer(struct session *session, const struct link_set *set, size_t index)
{
    return !set->prepare || set->prepare(session, set->links[index].fd, index, set->context) ||
           failure_set(&session->failure, CAUSE_LOCAL, "cannot set up stream %zu", index);
}

/* ---- The client ---- */

static bool fail_link(struct session *session, int error)
{
    return failure_set_connect(&session->failure, error, session->peer_name, &session->peer);
}

static bool dial(struct session *session, enum link_kind kind, size_t index)
{
    struct link_set *set = &session->links->sets[kind];
    int fd = socket_open(&session->peer, kind == LINK_TCP ? SOCK_STREAM : SOCK_DGRAM, 0,
                         &session->origin, &session->failure);
    set->links[index].fd = fd;
    if (fd < 0 || !run_preparer(session, set, index))
        return false;
    return connect(fd, &session->peer.any, address_length(&session->peer)) == 0 ||
           errno == EINPROGRESS || fail_link(session, errno);
}

static void send_preamble(struct session *session, size_t index)
{
    struct link_set *set = &session->links->sets[LINK_TCP];
    uint8_t bytes[PREAMBLE_BYTES];
    preamble_encode(
        bytes, &(struct preamble){session->token, (uint16_t)index, WIRE_VERSION, CONNECTION_DATA});
    if (send(set->links[index].fd, bytes, sizeof bytes, MSG_NOSIGNAL) == (ssize_t)sizeof bytes)
        mark_up(set, index);
    else
        fail_link(session, errno);
}

static void send_hello(const struct session *session, size_t index)
{
    const struct link *link = &session->links->sets[LINK_UDP].links[index];
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_HELLO,
                                              .token = session->token,
                                              .stream = (uint16_t)index,
                                              .sequence = link->cookie});
    send(link->fd, bytes, sizeof bytes, 0);
}

/* Returns when to send them again. */
static nanos repeat_hellos(struct session *session)
{
    struct links *links = session->links;
    const struct link_set *set = &links->sets[LINK_UDP];
    nanos now = clock_monotonic();
    if (set->pending == 0 || session_udp_is_overdue(session, set->opened_at))
        return NEVER;
    if (now >= links->next_hello) {
        for (size_t i = 0; i < set->count; i++)
            if (!set->links[i].is_up)
                send_hello(session, i);
        links->next_hello = now + session->rtt + 50 * MILLISECOND;
    }
    return links->next_hello;
}

/* The server's data can overtake its udp-up message, and has to stay for the engine. */
static void read_udp_answer(struct session *session, size_t index)
{
    struct link_set *set = &session->links->sets[LINK_UDP];
    struct link *link = &set->links[index];
    uint8_t bytes[DATAGRAM_HEADER_BYTES];
    ssize_t length = recv(link->fd, bytes, sizeof bytes, MSG_PEEK);
    if (length < 0)
        return;
    struct datagram datagram;
    bool is_ours =
        datagram_decode(bytes, (size_t)length, &datagram) && datagram.token == session->token;
    if (is_ours && datagram.kind != DATAGRAM_CHALLENGE) {
        mark_up(set, index);
        return;
    }
    recv(link->fd, bytes, sizeof bytes, 0);
    if (is_ours && datagram.sequence != link->cookie) {
        link->cookie = datagram.sequence;
        send_hello(session, index);
    }
}

void links_confirm_udp(struct session *session, const json_t *message)
{
    struct link_set *set = &session->links->sets[LINK_UDP];
    struct fields fields = {message, NULL};
    int64_t index = field_integer(&fields, "stream", 0, (int64_t)set->count - 1);
    if (session_check(session, &fields))
        mark_up(set, (size_t)index);
}

/* ---- The server ---- */

static void collect(struct session *session, enum link_kind kind)
{
    struct link_set *set = &session->links->sets[kind];
    for (size_t i = 0; i < set->count && !session_is_over(session); i++) {
        int fd = set->links[i].is_up ? -1 : mailbox_take(session->links->mailbox, kind, i);
        if (fd < 0)
            continue;
        set->links[i].fd = fd;
        socket_set_tos(fd, session->origin.tos);
        if (!run_preparer(session, set, i))
            return;
        mark_up(set, i);
        if (kind == LINK_UDP)
            session_send(session, "udp-up", json_pack("{s:i}", "stream", (int)i));
    }
}

/* ---- Both ---- */

bool links_open(struct session *session, enum link_kind kind, size_t count, link_preparer *prepare,
                void *context)
{
    struct link_set *set = &session->links->sets[kind];
    if (count > LINKS_MAX || set->count > 0)
        return failure_set(&session->failure, CAUSE_LOCAL, "cannot open %zu more streams", count);
    *set = (struct link_set){.count = count,
                             .pending = count,
                             .prepare = prepare,
                             .context = context,
                             .opened_at = clock_monotonic()};
    for (size_t i = 0; i < count; i++)
        set->links[i].fd = -1;
    if (!session->is_client) {
        collect(session, kind);
        return !session_is_over(session);
    }
    for (size_t i = 0; i < count; i++)
        if (!dial(session, kind, i))
            return false;
    repeat_hellos(session);
    return true;
}

size_t links_watch(struct session *session, struct pollfd *fds, nanos *deadline)
{
    if (!session->is_client) {
        fds[0] = (struct pollfd){.fd = session->links->mailbox->bell, .events = POLLIN};
        return 1;
    }
    nanos hello_due = repeat_hellos(session);
    *deadline = MIN(*deadline, hello_due);
    size_t count = 0;
    for (enum link_kind kind = LINK_TCP; kind < LINK_KINDS; kind++) {
        const struct link_set *set = &session->links->sets[kind];
        for (size_t i = 0; set->pending > 0 && i < set->count; i++)
            if (!set->links[i].is_up)
                fds[count++] = (struct pollfd){.fd = set->links[i].fd,
                                               .events = kind == LINK_TCP ? POLLOUT : POLLIN};
    }
    return count;
}

void links_advance(struct session *session, const struct pollfd *fds, size_t count)
{
    if (!session->is_client && fds[0].revents) {
        bell_clear(fds[0].fd);
        collect(session, LINK_TCP);
        collect(session, LINK_UDP);
        errno = atomic_load(&session->links->mailbox->error);
        if (errno)
            failure_set_errno(&session->failure, "cannot take a stream");
    }
    size_t next = 0;
    for (enum link_kind kind = LINK_TCP; session->is_client && kind < LINK_KINDS; kind++) {
        const struct link_set *set = &session->links->sets[kind];
        for (size_t i = 0; i < set->count && next < count; i++)
            if (set->links[i].fd == fds[next].fd && fds[next++].revents)
                (kind == LINK_TCP ? send_preamble : read_udp_answer)(session, i);
    }
}

bool links_await(struct session *session, enum link_kind kind)
{
    const struct link_set *set = &session->links->sets[kind];
    /* The client gives up first, because it can say why. */
    nanos since = set->opened_at + (session->is_client ? 0 : 5 * SECOND);
    while (set->pending > 0 && !session_is_over(session)) {
        session_turn(session, NULL, 0, clock_monotonic() + AWAITING_TURN);
        if (set->pending == 0)
            break;
        if (kind == LINK_UDP && session_udp_is_overdue(session, since))
            return session_fail_udp_blocked(session);
        if (kind == LINK_TCP && clock_monotonic() >= since + session->settings->silence)
            return failure_set(&session->failure, CAUSE_NO_ANSWER,
                               "%zu of %zu TCP streams with %s did not open", set->pending,
                               set->count, session->peer_name);
    }
    return !session_is_over(session);
}
