#include "net/socket.h"

#include "net/thread.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool socket_set(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

int socket_get(int fd, int level, int name)
{
    int value = 0;
    socklen_t length = sizeof value;
    return getsockopt(fd, level, name, &value, &length) == 0 ? value : -1;
}

uint32_t socket_memory(int fd, size_t figure)
{
    uint32_t figures[SK_MEMINFO_VARS] = {0};
    socklen_t length = sizeof figures;
    getsockopt(fd, SOL_SOCKET, SO_MEMINFO, figures, &length);
    return figures[figure];
}

bool socket_set_ip(int fd, int ipv4_name, int ipv6_name, int value)
{
    return socket_get(fd, SOL_SOCKET, SO_DOMAIN) == AF_INET
               ? socket_set(fd, IPPROTO_IP, ipv4_name, value)
               : socket_set(fd, IPPROTO_IPV6, ipv6_name, value);
}

bool socket_set_tos(int fd, int tos)
{
    return socket_set_ip(fd, IP_TOS, IPV6_TCLASS, tos);
}

bool socket_local_address(int fd, union address *address)
{
    socklen_t length = sizeof *address;
    return getsockname(fd, &address->any, &length) == 0;
}

ssize_t socket_discard(int fd, size_t most)
{
    /* Not recv: sanitizers take it to write to the buffer, though there is none. */
    return syscall(SYS_recvfrom, fd, NULL, most, MSG_TRUNC | MSG_DONTWAIT, NULL, NULL);
}

nanos socket_rtt(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length);
    return info.tcpi_rtt * MICROSECOND;
}

static bool apply_origin(int fd, const struct origin *origin, struct failure *failure)
{
    const char *device = origin->device;
    if (device && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, (socklen_t)strlen(device)))
        return failure_set_errno(failure, "cannot use the interface %s", device);
    const union address *from = &origin->address;
    if (from->any.sa_family != AF_UNSPEC && bind(fd, &from->any, address_length(from)) != 0)
        return errno == EINVAL && address_lacks_zone(from)
                   ? failure_set(failure, CAUSE_LOCAL, "cannot send from %s: " ZONE_ADVICE,
                                 address_text(from).text)
                   : failure_set_errno(failure, "cannot send from %s", address_text(from).text);
    return socket_set_tos(fd, origin->tos) ||
           failure_set_errno(failure, "cannot set the TOS to %d", origin->tos);
}

int socket_open(const union address *peer, int type, int protocol, const struct origin *origin,
                struct failure *failure)
{
    int fd = socket(peer->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
    if (fd < 0)
        failure_set_errno(failure, "cannot open an IPv%d socket", address_is_ipv4(peer) ? 4 : 6);
    else if (!apply_origin(fd, origin, failure))
        close_fd(&fd);
    return fd;
}

nanos socket_silent_for(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length);
    return MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) * MILLISECOND;
}
