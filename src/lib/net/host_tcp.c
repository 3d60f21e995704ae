#include "net/host_settings.h"

#include "net/netlink.h"
#include "net/sysctl.h"
#include "net/thread.h"

#include <limits.h>
#include <linux/genetlink.h>
#include <linux/tcp_metrics.h>
#include <string.h>

/* By asking for too much, because older kernels hide these two sysctls in a network namespace. */
static double most_granted(int option)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int doubled =
        socket_set(fd, SOL_SOCKET, option, INT_MAX) ? socket_get(fd, SOL_SOCKET, option) : -1;
    close_fd(&fd);
    return doubled > 0 ? doubled / 2.0 : NAN;
}

static void read_triple(json_t *object, const char *name)
{
    static const enum key keys[] = {KEY_MIN_BYTES, KEY_DEFAULT_BYTES, KEY_MAX_BYTES};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        record_set(object, keys[i], sysctl_number(name, i));
}

void host_read_tcp(json_t *host)
{
    read_triple(record_object(host, KEY_TCP_RMEM), "net.ipv4.tcp_rmem");
    read_triple(record_object(host, KEY_TCP_WMEM), "net.ipv4.tcp_wmem");
    record_set(host, KEY_RMEM_MAX_BYTES, most_granted(SO_RCVBUF));
    record_set(host, KEY_WMEM_MAX_BYTES, most_granted(SO_SNDBUF));

    static const char *const switches[][2] = {{"window_scaling", "net.ipv4.tcp_window_scaling"},
                                              {"sack", "net.ipv4.tcp_sack"},
                                              {"autotuning", "net.ipv4.tcp_moderate_rcvbuf"}};
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        double value = sysctl_number(switches[i][1], 0);
        if (!isnan(value))
            json_put_flag(host, switches[i][0], value != 0);
    }
    static const char *const algorithms[][2] = {
        {"congestion", "net.ipv4.tcp_congestion_control"},
        {"congestion_available", "net.ipv4.tcp_available_congestion_control"},
        {"congestion_allowed", "net.ipv4.tcp_allowed_congestion_control"}};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        char names[256];
        sysctl_text(algorithms[i][1], names, sizeof names);
        json_put_text(host, algorithms[i][0], *names ? names : NULL);
    }
}

static struct netlink_span attribute(struct netlink_span body, uint16_t type)
{
    return netlink_find(body, sizeof(struct genlmsghdr), type);
}

static void take_family(struct netlink_span body, void *family)
{
    *(double *)family = netlink_number(attribute(body, CTRL_ATTR_FAMILY_ID));
}

/* NAN if the kernel keeps no metrics. */
static double metrics_family(void)
{
    struct genlmsghdr header = {.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    struct netlink_request request =
        netlink_request(NETLINK_GENERIC, GENL_ID_CTRL, &header, sizeof header);
    netlink_add(&request, CTRL_ATTR_FAMILY_NAME, TCP_METRICS_GENL_NAME,
                sizeof TCP_METRICS_GENL_NAME);
    double family = NAN;
    netlink_ask(&request, take_family, &family);
    return family;
}

struct cache_search {
    json_t *host;
    const union address *peer;
    int64_t entries;
};

static bool is_about(struct netlink_span body, const union address *peer)
{
    struct netlink_span wanted = address_bytes(peer);
    struct netlink_span found = attribute(body, address_is_ipv4(peer) ? TCP_METRICS_ATTR_ADDR_IPV4
                                                                      : TCP_METRICS_ATTR_ADDR_IPV6);
    return found.length == wanted.length && memcmp(found.bytes, wanted.bytes, wanted.length) == 0;
}

static void take_entry(struct netlink_span body, void *context)
{
    struct cache_search *search = context;
    search->entries++;
    if (!search->peer || !is_about(body, search->peer))
        return;
    /* A value's attribute is its index plus one. */
    struct netlink_span values = attribute(body, TCP_METRICS_ATTR_VALS);
    record_set(search->host, KEY_CACHED_RTT_S,
               netlink_number(netlink_find(values, 0, TCP_METRIC_RTT_US + 1)) / 1e6);
    double ssthresh = netlink_number(netlink_find(values, 0, TCP_METRIC_SSTHRESH + 1));
    /* The kernel passes over a stored threshold while this is on, as it is by default. */
    if (ssthresh > 0 && !(sysctl_number("net.ipv4.tcp_no_ssthresh_metrics_save", 0) > 0))
        record_set_count(search->host, KEY_CACHED_SSTHRESH_SEGMENTS, (int64_t)ssthresh);
}

void host_read_cached_metrics(json_t *host, const union address *peer)
{
    double family = metrics_family();
    if (isnan(family))
        return;
    struct genlmsghdr header = {.cmd = TCP_METRICS_CMD_GET, .version = TCP_METRICS_GENL_VERSION};
    struct netlink_request request =
        netlink_request(NETLINK_GENERIC, (uint16_t)family, &header, sizeof header);
    request.is_dump = true;
    struct cache_search search = {host, peer, 0};
    if (netlink_ask(&request, take_entry, &search))
        record_set_count(host, KEY_CACHED_HOSTS, search.entries);
}
