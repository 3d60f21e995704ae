#include "probes/mtu/discover.h"

#include "net/icmp_errors.h"
#include "net/obstacle.h"
#include "net/thread.h"
#include "probes/mtu/prober.h"
#include "session/links.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#define MTU_MESSAGE "mtu"

/* The peer's probes are answered meanwhile, and its message stays queued. */
static bool search(struct prober *prober)
{
    struct pollfd fd = {.fd = prober->fd, .events = POLLIN};
    while (prober_send(prober)) {
        if (session_poll(prober->session, &fd, 1, prober->search.due) == WAKE_OVER)
            return false;
        prober_read(prober);
    }
    return true;
}

static json_t *to_message(const struct path_mtu *mtu)
{
    return json_pack("{s:i, s:b, s:i, s:i, s:s}", "passes", (int)mtu->at_least, "exact",
                     mtu->bytes > 0, "interface", (int)mtu->sender_interface, "believed",
                     (int)mtu->believed, "router", mtu->router);
}

bool mtu_from_message(struct session *session, struct path_mtu *mtu)
{
    struct fields fields = {session_message(session), NULL};
    int64_t interface = field_integer(&fields, "interface", 1, LARGEST_MTU);
    mtu->sender_interface = (size_t)interface;
    mtu->at_least = (size_t)field_integer(&fields, "passes", 0, interface);
    mtu->bytes = field_flag(&fields, "exact") ? mtu->at_least : 0;
    mtu->believed = (size_t)field_integer(&fields, "believed", 0, LARGEST_MTU);
    field_text(&fields, "router", mtu->router, sizeof mtu->router);
    if (session_check(session, &fields))
        return true;
    *mtu = (struct path_mtu){0};
    return false;
}

static bool answer_until_peer_reports(struct prober *prober, struct path_mtu *mtu)
{
    struct session *session = prober->session;
    struct pollfd fd = {.fd = prober->fd, .events = POLLIN};
    for (;;) {
        enum wake wake = session_wait(session, &fd, 1, NEVER);
        if (wake == WAKE_OVER)
            return false;
        if (wake == WAKE_MESSAGE && session_message_is(session, MTU_MESSAGE))
            return mtu_from_message(session, mtu);
        prober_read(prober);
    }
}

bool mtu_discover(struct session *session, size_t link, size_t most,
                  struct path_mtu found[DIRECTIONS])
{
    enum direction outward = session->is_client ? FORWARD : REVERSE;
    struct path_mtu *ours = &found[outward];
    struct path_mtu *theirs = &found[outward == FORWARD ? REVERSE : FORWARD];
    *ours = *theirs = (struct path_mtu){0};
    struct prober *prober =
        prober_new(session, links_fd(session, LINK_UDP, link), RESPONDER_PEER, most);
    if (!prober)
        return false;
    bool going = !settings_measure(session->settings, outward) || search(prober);
    *ours = prober_result(prober);
    going = going && session_send(session, MTU_MESSAGE, to_message(ours)) &&
            answer_until_peer_reports(prober, theirs);
    ours->receiver_interface = theirs->sender_interface;
    theirs->receiver_interface = ours->sender_interface;
    free(prober);
    return going;
}

static void search_alone(struct session *session, int fd, enum responder responder,
                         struct path_mtu *found)
{
    union address target = session->peer;
    address_set_port(&target, CLOSED_UDP_PORT);
    struct prober *prober = NULL;
    if (connect(fd, &target.any, address_length(&target)) != 0)
        failure_set_connect(&session->failure, errno, session->peer_name, &target);
    else
        prober = prober_new(session, fd, responder, LARGEST_MTU);
    if (prober) {
        socket_local_address(fd, &session->local);
        search(prober);
        *found = prober_result(prober);
    }
    free(prober);
    close_fd(&fd);
}

bool mtu_discover_alone(struct session *session, struct path_mtu *found)
{
    *found = (struct path_mtu){0};
    randombytes_buf(&session->token, sizeof session->token);
    const union address *peer = &session->peer;
    struct failure not_allowed = {0};
    int fd = socket_open(peer, SOCK_DGRAM, address_is_ipv4(peer) ? IPPROTO_ICMP : IPPROTO_ICMPV6,
                         &session->origin, &not_allowed);
    if (fd >= 0)
        search_alone(session, fd, RESPONDER_ECHO, found);
    if (!found->at_least && !has_failed(&session->failure) &&
        (fd = socket_open(peer, SOCK_DGRAM, 0, &session->origin, &session->failure)) >= 0)
        search_alone(session, fd, RESPONDER_CLOSED_PORT, found);
    return !has_failed(&session->failure);
}
