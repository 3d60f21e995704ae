#include "net/icmp_errors.h"

#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <stdlib.h>
#include <string.h>

enum { SEND_TRIES = 4, LARGEST_IPV4_PAYLOAD = 65507, LARGEST_IPV6_PAYLOAD = 65527 };

void icmp_errors_ask(int fd)
{
    socket_set_ip(fd, IP_RECVERR, IPV6_RECVERR, 1);
}

void icmp_errors_stop(int fd)
{
    socket_set_ip(fd, IP_RECVERR, IPV6_RECVERR, 0);
}

void icmp_errors_ignore_path_mtu(int fd)
{
    /* IPV6_PMTUDISC_PROBE has the same value. */
    socket_set_ip(fd, IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, IP_PMTUDISC_PROBE);
}

static enum icmp_kind ipv4_kind(const struct sock_extended_err *report)
{
    if (report->ee_type == ICMP_TIME_EXCEEDED && report->ee_code == ICMP_EXC_TTL)
        return ICMP_KIND_EXPIRED;
    if (report->ee_type != ICMP_DEST_UNREACH)
        return ICMP_KIND_OTHER;
    if (report->ee_code == ICMP_PORT_UNREACH)
        return ICMP_KIND_PORT_CLOSED;
    bool filtered = report->ee_code == ICMP_NET_ANO || report->ee_code == ICMP_HOST_ANO ||
                    report->ee_code == ICMP_PKT_FILTERED;
    return filtered ? ICMP_KIND_PROHIBITED : ICMP_KIND_UNREACHABLE;
}

static enum icmp_kind ipv6_kind(const struct sock_extended_err *report)
{
    if (report->ee_type == ICMP6_TIME_EXCEEDED && report->ee_code == ICMP6_TIME_EXCEED_TRANSIT)
        return ICMP_KIND_EXPIRED;
    if (report->ee_type != ICMP6_DST_UNREACH)
        return ICMP_KIND_OTHER;
    if (report->ee_code == ICMP6_DST_UNREACH_NOPORT)
        return ICMP_KIND_PORT_CLOSED;
    return report->ee_errno == EACCES ? ICMP_KIND_PROHIBITED : ICMP_KIND_UNREACHABLE;
}

static void read_report(const struct cmsghdr *control, struct icmp_error *error)
{
    struct sock_extended_err report;
    memcpy(&report, CMSG_DATA(control), sizeof report);
    size_t rest = control->cmsg_len - CMSG_LEN(sizeof report);
    memcpy(&error->from, CMSG_DATA(control) + sizeof report, MIN(rest, sizeof error->from));
    error->mtu = report.ee_info;
    if (report.ee_errno == EMSGSIZE)
        error->kind = ICMP_KIND_TOO_BIG;
    else if (report.ee_origin == SO_EE_ORIGIN_ICMP)
        error->kind = ipv4_kind(&report);
    else if (report.ee_origin == SO_EE_ORIGIN_ICMP6)
        error->kind = ipv6_kind(&report);
}

struct icmp_error icmp_error_read(struct msghdr *message)
{
    struct icmp_error error = {.kind = ICMP_KIND_OTHER, .time = clock_wall()};
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec timestamp;
            memcpy(&timestamp, CMSG_DATA(c), sizeof timestamp);
            error.time = nanos_from_timespec(timestamp);
        } else if ((c->cmsg_level == IPPROTO_IP && c->cmsg_type == IP_RECVERR) ||
                   (c->cmsg_level == IPPROTO_IPV6 && c->cmsg_type == IPV6_RECVERR)) {
            read_report(c, &error);
        }
    }
    return error;
}

bool icmp_errors_next(int fd, void *quote, size_t size, struct icmp_error *error)
{
    _Alignas(struct cmsghdr) char space[512];
    struct iovec part = {quote, size};
    union address target = {.v6 = {0}};
    struct msghdr message = {.msg_name = &target,
                             .msg_namelen = sizeof target,
                             .msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof space};
    ssize_t length = recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT);
    if (length < 0) {
        /* An error that found the queue full still makes the socket poll as POLLERR. */
        socket_get(fd, SOL_SOCKET, SO_ERROR);
        return false;
    }
    *error = icmp_error_read(&message);
    error->quoted = (size_t)length;
    error->port = address_port(&target);
    return true;
}

bool send_despite_icmp(int fd, const void *bytes, size_t length)
{
    return send_to_despite_icmp(fd, bytes, length, NULL);
}

bool send_to_despite_icmp(int fd, const void *bytes, size_t length, const union address *to)
{
    for (int i = 0; i < SEND_TRIES; i++)
        if (sendto(fd, bytes, length, MSG_DONTWAIT, to ? &to->any : NULL,
                   to ? address_length(to) : 0) >= 0)
            return true;
    return false;
}

/* The kernel names the MTU when it refuses a datagram. One that fits is held back by MSG_MORE, and
 * goes with the socket. */
static size_t provoke_mtu(int fd, const union address *peer)
{
    size_t length = address_is_ipv4(peer) ? LARGEST_IPV4_PAYLOAD : LARGEST_IPV6_PAYLOAD;
    void *payload = calloc(1, length);
    bool fits = payload && send(fd, payload, length, MSG_MORE) >= 0;
    free(payload);
    if (fits)
        return length + (size_t)address_udp_overhead(peer);
    struct icmp_error error;
    bool refused = errno == EMSGSIZE && icmp_errors_next(fd, NULL, 0, &error);
    return refused ? error.mtu : 0;
}

size_t interface_mtu_towards(const union address *peer, const struct origin *origin,
                             struct failure *failure)
{
    int fd = socket_open(peer, SOCK_DGRAM, 0, origin, failure);
    if (fd < 0)
        return 0;
    icmp_errors_ask(fd);
    icmp_errors_ignore_path_mtu(fd);
    size_t mtu = connect(fd, &peer->any, address_length(peer)) == 0 ? provoke_mtu(fd, peer) : 0;
    if (mtu == 0)
        failure_set_errno(failure, "cannot find the interface towards %s", address_text(peer).text);
    close_fd(&fd);
    return mtu;
}

void icmp_errors_discard(int fd)
{
    uint8_t quote = 0;
    struct icmp_error error;
    for (int i = 0; i < 64 && icmp_errors_next(fd, &quote, sizeof quote, &error); i++)
        continue;
}
