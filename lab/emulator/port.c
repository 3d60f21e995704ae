#include "emulator/port.h"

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
#include <unistd.h>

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
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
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

static uint16_t header_checksum(const struct iphdr *header)
{
    uint16_t words[sizeof *header / 2];
    memcpy(words, header, sizeof words);
    uint32_t sum = 0;
    for (size_t i = 0; i < sizeof words / 2; i++)
        sum += words[i];
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t) ~(sum + (sum >> 16));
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
    datagram.ip.check = header_checksum(&datagram.ip);
    if (write(port->tun, &datagram, sizeof datagram) > 0)
        recv(port->sink, &datagram, sizeof datagram, 0);
}
