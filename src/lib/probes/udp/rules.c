#include "probes/udp/rules.h"

#include "base/units.h"
#include "probes/drops/rules.h"
#include "record/findings.h"
#include "record/hosts.h"

/* Of the offered rate, or of the datagrams: less than this changes no conclusion. */
#define SLIGHT 0.01

static bool find_slow_sender(json_t *record, enum direction direction, const json_t *figures,
                             const struct udp_facts *facts)
{
    const char *sender = record_sender(record, direction);
    double sent = record_number(figures, METRIC_SENT_BPS);
    double offered = record_number(figures, METRIC_OFFERED_BPS);
    double missing =
        1 - record_number(figures, METRIC_RECEIVED) / record_number(figures, METRIC_SENT);
    json_t *finding = NULL;
    if (sent < offered * (1 - SLIGHT))
        finding = record_add_finding(
            record, FINDING_HOST_LIMITED, direction,
            "%s sent %s of the %s asked for, so the figures hold only for that lower rate.", sender,
            rate_phrase(sent).text, rate_phrase(offered).text);
    else if (isnan(offered) && sent > 0 && missing < SLIGHT)
        finding =
            record_add_finding(record, FINDING_HOST_LIMITED, direction,
                               "The path carried the %s that %s could send, and may carry more.",
                               rate_phrase(sent).text, sender);
    else
        return false;
    if (facts->sender_blocked)
        finding_set_remedy(finding,
                           "The outgoing queue of %s was full: look at its link's speed, its "
                           "shaper and its txqueuelen.",
                           sender);
    else
        finding_set_remedy(
            finding, "Use a larger --length, or give %s an idle or faster processor.", sender);
    return true;
}

static void find_outage(json_t *record, enum direction direction, const json_t *figures,
                        double held_s)
{
    if (!(held_s > 0))
        return;
    json_t *finding =
        record_add_finding(record, FINDING_OUTAGE, direction,
                           "%s lost contact with %s, and paused for %s. The %.0f datagrams that "
                           "fell due meanwhile count as lost.",
                           record_sender(record, direction), record_receiver(record, direction),
                           time_phrase(held_s).text, fmax(record_number(figures, KEY_WITHHELD), 0));
    finding_set_remedy(finding,
                       "Look for a link, route or host that was down, in either direction. A "
                       "--rate far above the path's can do the same.");
}

static void find_drops(json_t *record, enum direction direction, const json_t *figures)
{
    double dropped = record_number(figures, METRIC_HOST_DROPPED);
    if (!(dropped > 0))
        return;
    const char *receiver = record_receiver(record, direction);
    bool at_least = record_flag(figures, METRIC_HOST_DROPPED_AT_LEAST);
    json_t *finding = record_add_finding(
        record, FINDING_HOST_DROPS, direction,
        "%s dropped %s%.0f datagrams that had arrived, because its socket buffer of %s was full.%s",
        receiver, at_least ? "at least " : "", dropped,
        size_at(figures, KEY_RECEIVE_BUFFER_BYTES).text,
        at_least ? " The kernel counts a dropped batch as one, so some or all of the loss is this "
                   "host's too."
                 : "");
    finding_set_remedy(finding,
                       "Give %s an idle processor or a larger buffer (--window, up to its sysctl "
                       "net.core.rmem_max).%s",
                       receiver, at_least ? " --no-offload gives exact counts." : "");
}

static void find_clamp(json_t *record, enum direction direction, const json_t *figures,
                       size_t asked)
{
    double granted = record_number(figures, KEY_RECEIVE_BUFFER_BYTES);
    if (!(granted < (double)asked))
        return;
    const char *receiver = record_receiver(record, direction);
    json_t *finding =
        record_add_finding(record, FINDING_WINDOW_CLAMPED, direction,
                           "%s granted a receive buffer of %s, not the %s asked for.", receiver,
                           size_phrase(granted).text, size_phrase((double)asked).text);
    finding_set_remedy(finding, "On %s run: sysctl -w net.core.rmem_max=%zu", receiver, asked);
}

static void find_fragments(json_t *record, enum direction direction, const json_t *figures,
                           const struct udp_facts *facts)
{
    if (!facts->mtu_bytes || facts->packet_bytes <= facts->mtu_bytes)
        return;
    json_t *finding = record_add_finding(
        record, FINDING_FRAGMENTED, direction,
        "Packets of %zu bytes exceed the path's MTU of %zu. A datagram is lost if any of its "
        "fragments is, and some firewalls drop them all.",
        facts->packet_bytes, facts->mtu_bytes);
    double excess = (double)(facts->packet_bytes - facts->mtu_bytes);
    finding_set_remedy(finding, "Use --length %.0f or less.",
                       record_number(figures, METRIC_LENGTH_BYTES) - excess);
}

void diagnose_udp(json_t *record, enum direction direction, const struct udp_facts *facts)
{
    json_t *figures = record_figures(record, direction);
    if (!figures)
        return;
    find_outage(record, direction, figures, facts->held_s);
    bool is_slow = find_slow_sender(record, direction, figures, facts);
    find_drops(record, direction, figures);
    if (!record_finding(record, FINDING_HOST_DROPS, direction))
        diagnose_interface_drops(record, direction, record_number(figures, METRIC_LOST));
    find_clamp(record, direction, figures, facts->asked_buffer_bytes);
    find_fragments(record, direction, figures, facts);

    /* A path that drops datagrams is full, whatever else held the sender back. */
    bool path_kept_up = record_number(figures, METRIC_LOSS_RATIO) < SLIGHT;
    if ((is_slow && path_kept_up) || record_flag(figures, METRIC_HOST_DROPPED_AT_LEAST) ||
        record_number(figures, METRIC_HOST_DROPPED) >= SLIGHT * record_number(figures, METRIC_SENT))
        record_set_flag(figures, METRIC_LOWER_BOUND, true);
}
