#include "net/receive.h"

#include "net/clock.h"
#include "net/socket.h"

#include <errno.h>
#include <netinet/udp.h>
#include <string.h>

/* An ICMP error is reported once and then cleared, so a few tries get past any real run of them. */
enum { READ_TRIES = 4 };

union control_space {
    char bytes[256];
    struct cmsghdr alignment;
};

const char *timestamp_source_name(enum timestamp_source source)
{
    static const char *const names[] = {"user", "kernel", "hardware"};
    return names[source];
}

void receive_ask_timestamps(int fd)
{
    socket_set(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1);
}

void receive_ask_destination(int fd)
{
    socket_set_ip(fd, IP_PKTINFO, IPV6_RECVPKTINFO, 1);
}

void receive_ask_ttl(int fd)
{
    socket_set_ip(fd, IP_RECVTTL, IPV6_RECVHOPLIMIT, 1);
}

static void read_control(const struct cmsghdr *control, struct arrival *arrival)
{
    if (control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_TIMESTAMPNS) {
        struct timespec timestamp;
        memcpy(&timestamp, CMSG_DATA(control), sizeof timestamp);
        arrival->time = nanos_from_timespec(timestamp);
        arrival->source = TIMESTAMP_KERNEL;
    } else if (control->cmsg_level == SOL_UDP && control->cmsg_type == UDP_GRO) {
        int segment = 0;
        memcpy(&segment, CMSG_DATA(control), sizeof segment);
        arrival->segment = (size_t)segment;
    } else if (control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_TOS) {
        arrival->tos = *CMSG_DATA(control);
    } else if (control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_TCLASS) {
        memcpy(&arrival->tos, CMSG_DATA(control), sizeof arrival->tos);
    } else if ((control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_TTL) ||
               (control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_HOPLIMIT)) {
        memcpy(&arrival->ttl, CMSG_DATA(control), sizeof arrival->ttl);
    } else if (control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO) {
        struct in_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof info);
        arrival->to.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = info.ipi_addr};
    } else if (control->cmsg_level == IPPROTO_IPV6 && control->cmsg_type == IPV6_PKTINFO) {
        struct in6_pktinfo info;
        memcpy(&info, CMSG_DATA(control), sizeof info);
        arrival->to.v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6,
            .sin6_addr = info.ipi6_addr,
            .sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr) ? info.ipi6_ifindex : 0};
    }
}

bool receive_datagram(int fd, void *buffer, size_t size, struct arrival *arrival)
{
    memset(arrival, 0, sizeof *arrival);
    union control_space space;
    struct iovec part = {buffer, size};
    struct msghdr message = {.msg_name = &arrival->from,
                             .msg_namelen = sizeof arrival->from,
                             .msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    ssize_t length = -1;
    for (int tries = 0; length < 0; tries++) {
        length = recvmsg(fd, &message, MSG_DONTWAIT | MSG_TRUNC);
        if (length < 0 && (errno == EAGAIN || tries == READ_TRIES))
            return false;
    }
    arrival->length = (size_t)length;
    for (struct cmsghdr *c = CMSG_FIRSTHDR(&message); c; c = CMSG_NXTHDR(&message, c))
        read_control(c, arrival);
    if (arrival->source == TIMESTAMP_USER)
        arrival->time = clock_wall();
    return true;
}

static void write_control(struct msghdr *message, int level, int type, const void *data,
                          size_t size)
{
    struct cmsghdr *control = (void *)((char *)message->msg_control + message->msg_controllen);
    *control = (struct cmsghdr){.cmsg_level = level, .cmsg_type = type, .cmsg_len = CMSG_LEN(size)};
    memcpy(CMSG_DATA(control), data, size);
    message->msg_controllen += CMSG_SPACE(size);
}

bool send_reply(int fd, const void *bytes, size_t length, const struct arrival *arrival, int tos)
{
    union control_space space = {{0}};
    struct iovec part = {(void *)bytes, length};
    struct msghdr message = {.msg_name = (void *)&arrival->from,
                             .msg_namelen = address_length(&arrival->from),
                             .msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &space};
    if (address_is_ipv4(&arrival->from)) {
        struct in_pktinfo info = {.ipi_spec_dst = arrival->to.v4.sin_addr};
        write_control(&message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
        write_control(&message, IPPROTO_IP, IP_TOS, &tos, sizeof tos);
    } else {
        struct in6_pktinfo info = {arrival->to.v6.sin6_addr, arrival->to.v6.sin6_scope_id};
        write_control(&message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
        write_control(&message, IPPROTO_IPV6, IPV6_TCLASS, &tos, sizeof tos);
    }
    return sendmsg(fd, &message, MSG_DONTWAIT) >= 0;
}
