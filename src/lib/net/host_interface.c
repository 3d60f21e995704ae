#include "net/host_settings.h"

#include "net/interface.h"
#include "net/netlink.h"
#include "net/thread.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

static void take_link(struct netlink_span body, void *interface)
{
    size_t header = sizeof(struct ifinfomsg);
    char text[32];
    netlink_text(netlink_find(body, header, IFLA_IFNAME), text, sizeof text);
    record_set_text(interface, KEY_NAME, text);
    netlink_text(netlink_find(body, header, IFLA_QDISC), text, sizeof text);
    record_set_text(interface, KEY_QDISC, *text ? text : NULL);
    record_set(interface, METRIC_MTU_BYTES, netlink_number(netlink_find(body, header, IFLA_MTU)));
    double packets = netlink_number(netlink_find(body, header, IFLA_TXQLEN));
    if (!isnan(packets))
        record_set_count(interface, KEY_TXQUEUELEN, (int64_t)packets);
}

static bool ask_driver(int fd, const char *name, void *command)
{
    struct ifreq request = {.ifr_data = command};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return ioctl(fd, SIOCETHTOOL, &request) == 0;
}

/* These have no wire, and report a made-up speed. */
static bool is_software(const char *driver)
{
    return !strcmp(driver, "veth") || !strcmp(driver, "tun") || !strcmp(driver, "bridge");
}

static void read_driver(json_t *interface, const char *name)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ethtool_drvinfo about = {.cmd = ETHTOOL_GDRVINFO};
    if (ask_driver(fd, name, &about))
        record_set_text(interface, KEY_DRIVER, about.driver);
    struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
    /* Older headers' ethtool_cmd_speed overflows an int for an unknown speed. */
    uint32_t megabits =
        ask_driver(fd, name, &link) ? (uint32_t)link.speed_hi << 16 | link.speed : 0;
    if (megabits != 0 && megabits != (uint32_t)SPEED_UNKNOWN && !is_software(about.driver))
        record_set(interface, KEY_SPEED_BPS, megabits * 1e6);

    static const struct {
        const char *key;
        uint32_t command;
    } offloads[] = {{"offloads.tso", ETHTOOL_GTSO},
                    {"offloads.gso", ETHTOOL_GGSO},
                    {"offloads.gro", ETHTOOL_GGRO},
                    {"offloads.tx", ETHTOOL_GTXCSUM},
                    {"offloads.rx", ETHTOOL_GRXCSUM}};
    for (size_t i = 0; i < COUNT_OF(offloads); i++) {
        struct ethtool_value value = {.cmd = offloads[i].command};
        if (ask_driver(fd, name, &value))
            json_put_flag(interface, offloads[i].key, value.data != 0);
    }
    close_fd(&fd);
}

void host_read_interface(json_t *host, const union address *peer, const struct origin *origin)
{
    struct ifinfomsg link = {.ifi_index = interface_towards(peer, origin)};
    if (link.ifi_index == 0)
        return;
    json_t *interface = record_object(host, KEY_INTERFACE);
    struct netlink_request request =
        netlink_request(NETLINK_ROUTE, RTM_GETLINK, &link, sizeof link);
    netlink_ask(&request, take_link, interface);
    char kind[32] = "";
    if (record_text_is(interface, KEY_QDISC, "mq"))
        interface_queue_kind(link.ifi_index, kind, sizeof kind);
    record_set_text(interface, KEY_QUEUE_QDISC, *kind ? kind : NULL);
    if (record_text(interface, KEY_NAME))
        read_driver(interface, record_text(interface, KEY_NAME));
}
