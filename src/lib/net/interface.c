#include "net/interface.h"

#include "base/macros.h"
#include "net/netlink.h"

#include <linux/gen_stats.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <math.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

struct route_search {
    bool wants_default;
    double interface; /* its index; NAN until found */
};

static void take_route(struct netlink_span body, void *context)
{
    struct route_search *search = context;
    struct rtmsg route;
    if (body.length < sizeof route || !isnan(search->interface))
        return;
    memcpy(&route, body.bytes, sizeof route);
    bool is_default =
        route.rtm_dst_len == 0 && route.rtm_type == RTN_UNICAST && route.rtm_table == RT_TABLE_MAIN;
    if (is_default || !search->wants_default)
        search->interface = netlink_number(netlink_find(body, sizeof route, RTA_OIF));
}

/* 0 if there is none. */
static int routed_interface(const union address *peer, const union address *from)
{
    struct rtmsg route = {.rtm_family = (unsigned char)(peer ? peer->any.sa_family : AF_UNSPEC)};
    struct netlink_request request =
        netlink_request(NETLINK_ROUTE, RTM_GETROUTE, &route, sizeof route);
    request.is_dump = !peer;
    if (peer)
        netlink_add(&request, RTA_DST, address_bytes(peer).bytes, address_bytes(peer).length);
    if (peer && from->any.sa_family == peer->any.sa_family)
        netlink_add(&request, RTA_SRC, address_bytes(from).bytes, address_bytes(from).length);
    struct route_search search = {.wants_default = !peer, .interface = NAN};
    netlink_ask(&request, take_route, &search);
    return isnan(search.interface) ? 0 : (int)search.interface;
}

int interface_towards(const union address *peer, const struct origin *origin)
{
    return origin->device ? (int)if_nametoindex(origin->device)
                          : routed_interface(peer, &origin->address);
}

struct qdiscs {
    int index;
    double drops;
    char child[32]; /* the kind of the latest that is neither the root nor for ingress */
    bool children_differ;
};

static void take_qdisc(struct netlink_span body, void *context)
{
    struct qdiscs *qdiscs = context;
    struct tcmsg qdisc;
    if (body.length < sizeof qdisc)
        return;
    memcpy(&qdisc, body.bytes, sizeof qdisc);
    if (qdisc.tcm_ifindex != qdiscs->index || qdisc.tcm_parent == TC_H_INGRESS)
        return;
    if (qdisc.tcm_parent != TC_H_ROOT) {
        char kind[sizeof qdiscs->child];
        netlink_text(netlink_find(body, sizeof qdisc, TCA_KIND), kind, sizeof kind);
        qdiscs->children_differ |= *qdiscs->child && strcmp(kind, qdiscs->child) != 0;
        memcpy(qdiscs->child, kind, sizeof kind);
        return;
    }
    /* The root's count includes its children's. */
    struct gnet_stats_queue queue;
    struct netlink_span found =
        netlink_find(netlink_find(body, sizeof qdisc, TCA_STATS2), 0, TCA_STATS_QUEUE);
    if (found.length < sizeof queue)
        return;
    memcpy(&queue, found.bytes, sizeof queue);
    qdiscs->drops = queue.drops;
}

static struct qdiscs read_qdiscs(int index)
{
    struct tcmsg qdisc = {.tcm_ifindex = index};
    struct netlink_request request =
        netlink_request(NETLINK_ROUTE, RTM_GETQDISC, &qdisc, sizeof qdisc);
    request.is_dump = true;
    struct qdiscs qdiscs = {.index = index, .drops = NAN};
    netlink_ask(&request, take_qdisc, &qdiscs);
    return qdiscs;
}

void interface_queue_kind(int index, char *kind, size_t size)
{
    struct qdiscs qdiscs = read_qdiscs(index);
    snprintf(kind, size, "%s", qdiscs.children_differ ? "" : qdiscs.child);
}

static void take_receive_drops(struct netlink_span body, void *drops)
{
    struct netlink_span found = netlink_find(body, sizeof(struct ifinfomsg), IFLA_STATS64);
    struct rtnl_link_stats64 link = {0};
    if (!found.length)
        return;
    memcpy(&link, found.bytes, MIN(found.length, sizeof link));
    /* Drivers count a full ring under one of these, or under several at once. */
    uint64_t overruns = MAX(link.rx_fifo_errors, link.rx_over_errors);
    *(double *)drops = (double)(link.rx_dropped + MAX(link.rx_missed_errors, overruns));
}

struct interface_drops interface_drops(const union address *peer, const struct origin *origin)
{
    struct interface_drops drops = {NAN, NAN};
    struct ifinfomsg link = {.ifi_index = interface_towards(peer, origin)};
    if (link.ifi_index == 0)
        return drops;
    struct netlink_request request =
        netlink_request(NETLINK_ROUTE, RTM_GETLINK, &link, sizeof link);
    netlink_ask(&request, take_receive_drops, &drops.receive);
    drops.queue = read_qdiscs(link.ifi_index).drops;
    return drops;
}

struct interface_drops interface_drops_since(struct interface_drops before,
                                             const union address *peer, const struct origin *origin)
{
    struct interface_drops now = interface_drops(peer, origin);
    return (struct interface_drops){now.queue >= before.queue ? now.queue - before.queue : NAN,
                                    now.receive >= before.receive ? now.receive - before.receive
                                                                  : NAN};
}
