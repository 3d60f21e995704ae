#include "net/transmit.h"

#include "net/socket.h"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <string.h>

/* A dual-stack socket can carry either version, so each setting is made for both. */
void transmit_forbid_fragments(int fd)
{
    socket_set(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
    socket_set(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
}

size_t transmit_path_mtu(int fd)
{
    int mtu = socket_get(fd, IPPROTO_IPV6, IPV6_MTU);
    if (mtu <= 0)
        mtu = socket_get(fd, IPPROTO_IP, IP_MTU);
    return mtu > 0 ? (size_t)mtu : 0;
}

void transmit_ask_timestamps(int fd)
{
    socket_set(fd, SOL_SOCKET, SO_TIMESTAMPING, 0);
    size_t number = 0;
    for (nanos stale = 0; transmit_next_timestamp(fd, &number, &stale, NULL);)
        continue;
    socket_set(fd, SOL_SOCKET, SO_TIMESTAMPING,
               SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_OPT_ID |
                   SOF_TIMESTAMPING_OPT_TSONLY);
}

static bool is_error_report(const struct cmsghdr *control)
{
    return (control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_RECVERR) ||
           (control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_RECVERR);
}

static bool read_timestamp(struct msghdr *message, size_t *number, nanos *time)
{
    struct scm_timestamping timestamps = {0};
    struct sock_extended_err report = {0};
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_TIMESTAMPING)
            memcpy(&timestamps, CMSG_DATA(c), sizeof timestamps);
        else if (is_error_report(c))
            memcpy(&report, CMSG_DATA(c), sizeof report);
    }
    *number = report.ee_data;
    *time = nanos_from_timespec(timestamps.ts[0]);
    return report.ee_origin == SO_EE_ORIGIN_TIMESTAMPING && *time != 0;
}

bool transmit_next_timestamp(int fd, size_t *number, nanos *time, struct icmp_error *error)
{
    for (;;) {
        _Alignas(struct cmsghdr) char space[512];
        struct msghdr message = {.msg_control = space, .msg_controllen = sizeof space};
        if (recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0)
            return false;
        if (read_timestamp(&message, number, time))
            return true;
        struct icmp_error passed = icmp_error_read(&message);
        if (error && passed.kind != ICMP_KIND_OTHER)
            *error = passed;
    }
}
