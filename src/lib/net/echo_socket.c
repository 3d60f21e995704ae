#include "net/echo_socket.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

/* From linux/icmp.h, which clashes with the C library's headers. */
enum { RAW_ICMP_FILTER = 1 };

static void pass_only_replies(int fd, bool is_ipv4)
{
    struct icmp6_filter filter;
    ICMP6_FILTER_SETBLOCKALL(&filter);
    ICMP6_FILTER_SETPASS(ICMP6_ECHO_REPLY, &filter);
    if (is_ipv4)
        socket_set(fd, SOL_RAW, RAW_ICMP_FILTER, ~(1 << ICMP_ECHOREPLY));
    else
        setsockopt(fd, IPPROTO_ICMPV6, ICMP6_FILTER, &filter, sizeof filter);
}

int echo_socket_open(const union address *peer, const struct origin *origin, const char *host,
                     struct failure *failure)
{
    int protocol = address_is_ipv4(peer) ? IPPROTO_ICMP : IPPROTO_ICMPV6;
    struct failure reason = {0};
    int fd = socket_open(peer, SOCK_DGRAM, protocol, origin, &reason);
    if (fd < 0 && (errno == EACCES || errno == EPROTONOSUPPORT)) {
        reason = (struct failure){0};
        fd = socket_open(peer, SOCK_RAW, protocol, origin, &reason);
        if (fd >= 0)
            pass_only_replies(fd, address_is_ipv4(peer));
        else if (errno == EPERM || errno == EACCES)
            failure_set(failure, CAUSE_UNSUPPORTED,
                        "%s allows this user no ping sockets; use --tcp PORT, or add the user's "
                        "group to the sysctl net.ipv4.ping_group_range",
                        host);
    }
    failure_pass(failure, &reason);
    return fd;
}
