#include "probes/mtu/rules.h"

#include "record/findings.h"
#include "record/hosts.h"

enum limit { INTERFACE, ROUTER, RECEIVER, BLACK_HOLE };

static enum limit find_limit(const struct path_mtu *mtu)
{
    if (mtu->bytes >= mtu->sender_interface)
        return INTERFACE;
    /* TCP's handshake keeps to the receiver's MTU, so that limit needs no ICMP. */
    if (mtu->receiver_interface && mtu->bytes >= mtu->receiver_interface)
        return RECEIVER;
    return mtu->believed && mtu->believed <= mtu->bytes ? ROUTER : BLACK_HOLE;
}

bool mtu_is_black_hole(const struct path_mtu *mtu)
{
    return mtu->bytes && find_limit(mtu) == BLACK_HOLE;
}

void diagnose_black_hole(json_t *record, enum direction direction, const struct path_mtu *mtu)
{
    if (!mtu_is_black_hole(mtu))
        return;
    const char *sender = record_sender(record, direction);
    const char *receiver = record_receiver(record, direction);
    json_t *finding = record_add_finding(
        record, FINDING_MTU_BLACK_HOLE, direction,
        "Packets over %zu bytes are dropped between %s and %s%s with no ICMP error, while %s sends "
        "up to %zu. TCP connects and then stalls, unless %s clamps the MSS.",
        mtu->bytes, sender, receiver, mtu->round_trip ? " or on the reverse path" : "", sender,
        mtu->believed ? mtu->believed : mtu->sender_interface,
        mtu->receiver_interface ? "a router" : "a router or the far end");
    finding_set_remedy(
        finding,
        "Let ICMP \"packet too big\" reach %s, or raise the smallest link MTU. Until then give the "
        "route to %s \"mtu %zu\", or on %s run: sysctl -w net.ipv4.tcp_mtu_probing=1",
        sender, receiver, mtu->bytes, sender);
}

static void find_jumbo_blocked(json_t *record, enum direction direction, const struct path_mtu *mtu)
{
    if (find_limit(mtu) != ROUTER || mtu->bytes > ETHERNET_MTU ||
        mtu->sender_interface <= ETHERNET_MTU ||
        (mtu->receiver_interface && mtu->receiver_interface <= ETHERNET_MTU))
        return;
    const char *sender = record_sender(record, direction);
    json_t *finding = record_add_finding(
        record, FINDING_JUMBO_BLOCKED, direction,
        "%s is set up for packets of %zu bytes, but the path passes only %zu%s%s. Path MTU "
        "discovery works, so transfers succeed with the smaller packets.",
        sender, mtu->sender_interface, mtu->bytes, *mtu->router ? " beyond " : "", mtu->router);
    finding_set_remedy(finding, "To gain from jumbo frames, raise the MTU of every link between "
                                "the hosts. Otherwise no action is needed.");
}

void diagnose_mtu(json_t *record, enum direction direction, const struct path_mtu *mtu)
{
    static const char *const limits[] = {"interface", "router", "receiver", "black-hole"};
    if (!mtu->at_least)
        return;
    json_t *figures = record_make_figures(record, direction);
    record_set_count(figures, mtu->bytes ? METRIC_MTU_BYTES : METRIC_MTU_LOW_BYTES,
                     (int64_t)mtu->at_least);
    record_set_count(figures, METRIC_INTERFACE_MTU_BYTES, (int64_t)mtu->sender_interface);
    if (mtu->round_trip)
        record_set_flag(figures, KEY_MTU_ROUND_TRIP, true);
    if (!mtu->bytes)
        return;
    record_set_text(figures, METRIC_MTU_LIMITED_BY, limits[find_limit(mtu)]);
    if (find_limit(mtu) == ROUTER && *mtu->router)
        record_set_text(figures, KEY_MTU_ROUTER, mtu->router);
    diagnose_black_hole(record, direction, mtu);
    find_jumbo_blocked(record, direction, mtu);
}
