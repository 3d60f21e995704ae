#include "probes/mtu/prober.h"

#include "base/debug.h"
#include "net/clock.h"
#include "net/icmp_errors.h"
#include "net/receive.h"
#include "net/transmit.h"
#include "wire/datagram.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An echo's header is as long as UDP's, but it is part of what the socket takes and gives. */
enum { ECHO_HEADER_BYTES = 8, HEAD_BYTES = ECHO_HEADER_BYTES + DATAGRAM_HEADER_BYTES };
enum { READS_PER_TURN = 64 };

/* Within the range that firewalls open for traceroute, and four times the longest round. */
enum { FIRST_NUMBERED_PORT = CLOSED_UDP_PORT + 1, NUMBERED_PORTS = 64 };

struct prober *prober_new(struct session *session, int fd, enum responder responder, size_t most)
{
    size_t ceiling = interface_mtu_towards(&session->peer, &session->origin, &session->failure);
    ceiling = MIN(ceiling, most);
    if (ceiling == 0)
        return NULL;
    struct prober *prober = calloc(1, sizeof *prober + HEAD_BYTES + ceiling);
    if (!prober) {
        failure_set_errno(&session->failure, "cannot search for the MTU");
        return NULL;
    }
    prober->session = session;
    prober->fd = fd;
    prober->responder = responder;
    /* A tunnel that compresses would pass more zeros than it does data. */
    randombytes_buf(prober->packet, ceiling);
    icmp_errors_ask(fd);
    icmp_errors_ignore_path_mtu(fd);
    mtu_search_init(&prober->search, ceiling, session->rtt, clock_monotonic());
    if (responder == RESPONDER_CLOSED_PORT)
        prober->search.ration = ICMP_ERROR_RATION;
    return prober;
}

static size_t header_offset(const struct prober *prober)
{
    return prober->responder == RESPONDER_ECHO ? ECHO_HEADER_BYTES : 0;
}

static void send_probe(struct prober *prober, size_t size)
{
    struct session *session = prober->session;
    session_count(session, TRAFFIC_OTHER, size);
    size_t offset = header_offset(prober);
    memset(prober->packet, 0, ECHO_HEADER_BYTES);
    prober->packet[0] = address_is_ipv4(&session->peer) ? ICMP_ECHO : ICMP6_ECHO_REQUEST;
    datagram_encode(prober->packet + offset,
                    &(struct datagram){.kind = DATAGRAM_SIZE,
                                       .token = session->token,
                                       .sequence = prober->search.sent - 1});
    union address target = session->peer;
    address_set_port(&target,
                     FIRST_NUMBERED_PORT + (int)((prober->search.sent - 1) % NUMBERED_PORTS));
    send_to_despite_icmp(prober->fd, prober->packet,
                         offset + size - (size_t)address_udp_overhead(&session->peer),
                         prober->numbers_ports ? &target : NULL);
}

bool prober_send(struct prober *prober)
{
    for (size_t size = 0; (size = mtu_search_next(&prober->search, clock_monotonic()));)
        send_probe(prober, size);
    return prober->search.outcome == MTU_SEARCHING;
}

static bool decode(const struct prober *prober, const uint8_t *head, size_t length,
                   struct datagram *datagram)
{
    size_t offset = header_offset(prober);
    return length >= offset && datagram_decode(head + offset, length - offset, datagram) &&
           datagram->token == prober->session->token;
}

/* RFC 792 asks for no more than 8 bytes of a packet. From the first such answer on, a probe's
 * number goes in its port too. Not before, since another port can mean another path. */
static void take_unquoted(struct prober *prober, int port)
{
    if (!prober->numbers_ports) {
        DEBUG_DECISION("mtu: the host quotes no payload, so ports number the probes");
        const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
        prober->numbers_ports = connect(prober->fd, &nowhere, sizeof nowhere) == 0;
    } else if (port >= FIRST_NUMBERED_PORT) {
        size_t latest = prober->search.sent - 1;
        size_t behind = (latest - (size_t)(port - FIRST_NUMBERED_PORT)) % NUMBERED_PORTS;
        mtu_search_answer(&prober->search, latest - behind, clock_monotonic());
    }
}

static void read_errors(struct prober *prober)
{
    uint8_t head[HEAD_BYTES];
    struct icmp_error error;
    struct datagram datagram;
    for (int i = 0; i < READS_PER_TURN && icmp_errors_next(prober->fd, head, sizeof head, &error);
         i++) {
        if (error.kind == ICMP_KIND_TOO_BIG && mtu_search_report(&prober->search, error.mtu))
            prober->router = error.from;
        /* A firewall on the way can say the same, but only of the path up to itself. */
        if (error.kind != ICMP_KIND_PORT_CLOSED || prober->responder != RESPONDER_CLOSED_PORT ||
            !address_same_host(&error.from, &prober->session->peer))
            continue;
        if (error.quoted < DATAGRAM_HEADER_BYTES)
            take_unquoted(prober, error.port);
        else if (decode(prober, head, error.quoted, &datagram))
            mtu_search_answer(&prober->search, datagram.sequence, clock_monotonic());
    }
}

void prober_read(struct prober *prober)
{
    read_errors(prober);
    uint8_t head[HEAD_BYTES];
    struct arrival arrival;
    struct datagram datagram;
    for (int i = 0; i < READS_PER_TURN && receive_datagram(prober->fd, head, sizeof head, &arrival);
         i++) {
        session_count(prober->session, TRAFFIC_OTHER, arrival.length);
        if (!decode(prober, head, arrival.length, &datagram))
            continue;
        if (prober->responder != RESPONDER_PEER || datagram.kind == DATAGRAM_SIZE_ACK) {
            mtu_search_answer(&prober->search, datagram.sequence, clock_monotonic());
        } else if (datagram.kind == DATAGRAM_SIZE) {
            datagram.kind = DATAGRAM_SIZE_ACK;
            datagram_encode(head, &datagram);
            send_despite_icmp(prober->fd, head, DATAGRAM_HEADER_BYTES);
        }
    }
}

struct path_mtu prober_result(const struct prober *prober)
{
    const struct mtu_search *search = &prober->search;
    const union address *peer = &prober->session->peer;
    /* Only a connected socket has a path. */
    if (prober->numbers_ports)
        (void)!connect(prober->fd, &peer->any, address_length(peer));
    struct path_mtu mtu = {
        .bytes = search->outcome == MTU_FOUND ? search->passes : 0,
        .at_least = search->passes,
        .sender_interface = search->ceiling,
        .believed = transmit_path_mtu(prober->fd),
        .round_trip = prober->responder == RESPONDER_ECHO,
    };
    if (search->reported && (!mtu.believed || search->reported <= mtu.believed)) {
        mtu.believed = search->reported;
        if (prober->router.any.sa_family != AF_UNSPEC)
            snprintf(mtu.router, sizeof mtu.router, "%s", address_text(&prober->router).text);
    }
    return mtu;
}
