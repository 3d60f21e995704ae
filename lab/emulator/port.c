#include "emulator/port.h"

#include "base/macros.h"
#include "emulator/checksum.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* Linux 6.2 has them, but Debian 12's headers do not. */
#ifndef TUN_F_USO4
#define TUN_F_USO4 0x20
#define TUN_F_USO6 0x40
#endif

struct datagram {
    struct iphdr ip;
    struct udphdr udp;
    char payload[1200]; /* from the allocator's size class for full packets, yet within any MTU */
};

static bool enter_namespace(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool entered = setns(fd, CLONE_NEWNET) == 0;
    close(fd);
    return entered;
}

static bool open_tun(struct port *port, const char *device)
{
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", device);
    port->tun = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return port->tun >= 0 && ioctl(port->tun, TUNSETIFF, &request) == 0;
}

/* The port is below the ephemeral range, so that it cannot be one that a server wants. */
static bool open_sink(struct port *port)
{
    const uint16_t discard_port = 9;
    port->sink_address =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(discard_port)};
    port->sink = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return port->sink >= 0 &&
           bind(port->sink, (struct sockaddr *)&port->sink_address, sizeof port->sink_address) == 0;
}

const char *port_open(struct port *port, const char *namespace_path, const char *device,
                      const char *address)
{
    if (!enter_namespace(namespace_path))
        return namespace_path;
    if (!open_tun(port, device))
        return "/dev/net/tun";
    if (!open_sink(port))
        return "warm-up socket";
    errno = EINVAL;
    return inet_pton(AF_INET, address, &port->sink_address.sin_addr) == 1 ? NULL : address;
}

bool port_set_offload(const struct port *port, bool offload)
{
    const unsigned long all = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_USO4 | TUN_F_USO6;
    return ioctl(port->tun, TUNSETOFFLOAD, offload ? all : 0) == 0;
}

size_t port_read(const struct port *port, struct port_frame *frame)
{
    ssize_t length = read(port->tun, frame, sizeof *frame);
    return length > (ssize_t)sizeof frame->offload ? (size_t)length - sizeof frame->offload : 0;
}

bool port_write(const struct port *port, const struct packet_slice *slice)
{
    const struct iovec parts[] = {{(void *)&slice->offload, sizeof slice->offload},
                                  {(void *)slice->headers, slice->header_length},
                                  {(void *)slice->rest, slice->rest_length}};
    return writev(port->tun, parts, COUNT_OF(parts)) >= 0;
}

void port_warm_up(const struct port *port, const struct port *peer)
{
    struct datagram datagram = {
        .ip = {.version = 4,
               .ihl = sizeof datagram.ip / 4,
               .tot_len = htons(sizeof datagram),
               .ttl = 1,
               .protocol = IPPROTO_UDP,
               .saddr = peer->sink_address.sin_addr.s_addr,
               .daddr = port->sink_address.sin_addr.s_addr},
        .udp = {.source = peer->sink_address.sin_port,
                .dest = port->sink_address.sin_port,
                .len = htons(sizeof datagram - sizeof datagram.ip)},
    };
    datagram.ip.check = (uint16_t)~checksum_add(0, &datagram.ip, sizeof datagram.ip);
    const struct packet_slice slice = {.rest = (unsigned char *)&datagram,
                                       .rest_length = sizeof datagram};
    if (port_write(port, &slice))
        recv(port->sink, &datagram, sizeof datagram, 0);
}
