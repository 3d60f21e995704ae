#include "probes/drops/rules.h"

#include "record/findings.h"
#include "record/hosts.h"

#include <math.h>

#define STRAY_DROPS 10 /* as of spanning-tree or LLDP frames, which no protocol here takes */
#define MOST_OF 0.75

bool diagnose_interface_drops(json_t *record, enum direction direction, double lost)
{
    const json_t *figures = record_figures(record, direction);
    double queued = record_number(figures, KEY_SENDER_QUEUE_DROPS);
    double drops = fmax(queued, record_number(figures, KEY_RECEIVER_INTERFACE_DROPS));
    if (!(lost > 0 && drops > STRAY_DROPS && drops >= MOST_OF * lost))
        return false;
    bool is_sender = queued >= drops;
    const char *host =
        is_sender ? record_sender(record, direction) : record_receiver(record, direction);
    json_t *finding = record_add_finding(
        record, FINDING_HOST_DROPS, direction,
        "The %s of %s dropped %.0f packets, counting all traffic, while this test lost %.0f.",
        is_sender ? "outgoing queue" : "receiving interface", host, drops, lost);
    record_set_text(finding, KEY_HOST, host);
    finding_set_remedy(finding,
                       is_sender ? "On %s, tc -s qdisc shows which queue drops: look at its rate, "
                                   "its limit and what else is sending."
                                 : "On %s, ethtool -S shows why: enlarge the receive ring (ethtool "
                                   "-G) or net.core.netdev_max_backlog.",
                       host);
    return true;
}
