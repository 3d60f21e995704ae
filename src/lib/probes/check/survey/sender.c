#include "probes/check/survey/sender.h"

#include "net/clock.h"
#include "net/icmp_errors.h"
#include "session/links.h"
#include "stats/quantile.h"
#include "wire/datagram.h"

#include <stdio.h>
#include <stdlib.h>

/* After a pause no more than this is made up for, since a burst would overflow a short queue. */
#define MOST_CATCH_UP MILLISECOND

struct survey_sender *survey_sender_new(struct session *session,
                                        const struct survey_options *options, double rate_bps)
{
    struct survey_sender *sender = calloc(1, sizeof *sender);
    if (!sender)
        return NULL;
    sender->session = session;
    sender->options = options;
    sender->rate_bps = rate_bps;
    sender->start = clock_monotonic();
    sender->load_due = sender->load_start =
        sender->start + (options->routers ? SURVEY_IDLE_ROUNDS * options->probe_gap : 0);
    sender->end = sender->load_start + options->time;
    for (size_t i = 0; i < (size_t)options->flows; i++)
        icmp_errors_ignore_path_mtu(links_fd(session, LINK_UDP, i));
    if (options->routers)
        icmp_errors_ask(links_fd(session, LINK_UDP, 0));
    return sender;
}

static bool send_one(struct survey_sender *sender, size_t flow, size_t size,
                     struct datagram datagram)
{
    struct session *session = sender->session;
    datagram.kind = DATAGRAM_PROBE;
    datagram.token = session->token;
    datagram.time = clock_monotonic() - sender->load_start;
    datagram_encode(sender->packet, &datagram);
    session_count(session, TRAFFIC_OTHER, size);
    return send_despite_icmp(links_fd(session, LINK_UDP, flow), sender->packet,
                             size - (size_t)address_udp_overhead(&session->peer));
}

static nanos send_load(struct survey_sender *sender, nanos now, nanos until)
{
    const struct survey_options *options = sender->options;
    sender->load_due = MAX(sender->load_due, now - MOST_CATCH_UP);
    while (sender->rate_bps > 0 && sender->load_due < sender->end &&
           sender->sent < SURVEY_MOST_PACKETS) {
        if (sender->load_due > until)
            return sender->load_due;
        bool small = options->mixed && survey_is_small(sender->sent);
        size_t size = small ? SURVEY_SMALL_BYTES : (size_t)options->size;
        sender->refused +=
            !send_one(sender, survey_flow(sender->sent, (size_t)options->flows), size,
                      (struct datagram){.tag = SURVEY_LOAD, .sequence = sender->sent});
        sender->sent++;
        sender->load_due += nanos_from_seconds(8 * (double)size / sender->rate_bps);
    }
    return NEVER;
}

/* Evenly spaced probes can fall in step with a policer's tokens, and then all pass or none does. So
 * each takes another place in the first half of its slot. */
static nanos probe_due(const struct survey_sender *sender)
{
    double slot = (double)sender->options->probe_gap / (double)sender->options->routers;
    double place = random_uniform(&(struct random){sender->probes}) / 2;
    return sender->start + (nanos)ceil(slot * ((double)sender->probes + place));
}

/* The probes share the first flow's ports, and so its way through any load balancer. One that is
 * late is skipped, so that no router gets them faster than planned. */
static nanos send_probes(struct survey_sender *sender, nanos now)
{
    const struct survey_options *options = sender->options;
    uint64_t routers = (uint64_t)options->routers;
    int fd = links_fd(sender->session, LINK_UDP, 0);
    for (; sender->probes < SURVEY_MOST_PROBE_ROUNDS * routers; sender->probes++) {
        nanos due = probe_due(sender);
        if (due > now || due >= sender->end)
            return due < sender->end ? due : NEVER;
        if (now - due > options->probe_gap)
            continue;
        size_t size = due < sender->load_start ? SURVEY_SMALL_BYTES : (size_t)options->probe_size;
        socket_set_ip(fd, IP_TTL, IPV6_UNICAST_HOPS, (int)(sender->probes % routers) + 1);
        nanos sent_at = clock_monotonic();
        if (send_one(sender, 0, size,
                     (struct datagram){.tag = SURVEY_HOP_PROBE, .sequence = sender->probes}))
            sender->probe_log[sender->probes].sent_at = sent_at;
        socket_set_ip(fd, IP_TTL, IPV6_UNICAST_HOPS, -1);
    }
    return NEVER;
}

static void take_answers(struct survey_sender *sender)
{
    uint8_t quote[DATAGRAM_HEADER_BYTES];
    struct icmp_error error;
    struct datagram probe;
    for (int i = 0;
         i < 2 * PLACE_MOST_HOPS && sender->options->routers &&
         icmp_errors_next(links_fd(sender->session, LINK_UDP, 0), quote, sizeof quote, &error);
         i++) {
        if (error.kind != ICMP_KIND_EXPIRED || !datagram_decode(quote, error.quoted, &probe) ||
            probe.token != sender->session->token || probe.tag != SURVEY_HOP_PROBE ||
            probe.sequence >= sender->probes)
            continue;
        nanos unread_for = MIN(MAX(clock_wall() - error.time, 0), SECOND);
        nanos rtt = clock_monotonic() - unread_for - sender->probe_log[probe.sequence].sent_at;
        sender->probe_log[probe.sequence].rtt = (float)nanos_to_seconds(MAX(rtt, 1));
        struct hop_answers *hop =
            &sender->table.routers[probe.sequence % (uint64_t)sender->options->routers];
        snprintf(hop->address, sizeof hop->address, "%.47s", address_text(&error.from).text);
    }
}

nanos survey_sender_advance(struct survey_sender *sender)
{
    take_answers(sender);
    nanos now = clock_monotonic();
    /* A probe at the head of a burst would find a policer's bucket refilled, so its place is
     * random. */
    double packet_time = 8 * (double)sender->options->size / fmax(sender->rate_bps, 1);
    nanos burst = now - sender->load_due + nanos_from_seconds(packet_time);
    if (burst > 0)
        send_load(sender, now, now - (nanos)(random_uniform(&sender->random) * (double)burst));
    nanos next_probe = send_probes(sender, now);
    nanos load_due = send_load(sender, now, now);
    return MIN(next_probe, load_due);
}

const struct hop_table *survey_sender_table(struct survey_sender *sender)
{
    take_answers(sender);
    struct hop_table *table = &sender->table;
    table->count = (size_t)sender->options->routers;
    for (size_t router = 0; router < table->count; router++) {
        struct hop_answers *hop = &table->routers[router];
        double rtts[SURVEY_MOST_PROBE_ROUNDS];
        double idle_rtt = NAN;
        for (size_t i = router; i < sender->probes; i += table->count) {
            nanos sent_at = sender->probe_log[i].sent_at;
            double rtt = sender->probe_log[i].rtt;
            bool idle = sent_at && i / table->count < SURVEY_IDLE_ROUNDS;
            bool counts = !idle && sent_at >= sender->end - sender->options->probe_time;
            hop->idle_sent += idle;
            hop->idle_answered += idle && rtt > 0;
            hop->sent += counts;
            idle_rtt = rtt > 0 ? fmin(idle_rtt, rtt) : idle_rtt;
            if (counts && rtt > 0)
                rtts[(size_t)hop->answered++] = rtt;
        }
        hop->queue =
            hop->idle_answered > 0 ? quantile(rtts, (size_t)hop->answered, 0.5) - idle_rtt : NAN;
    }
    return table;
}
