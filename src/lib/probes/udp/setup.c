#include "probes/udp/setup.h"

#include "probes/mtu/discover.h"
#include "session/echo.h"
#include "session/links.h"
#include "wire/datagram.h"

/* This link serves the MTU search, and then the pulse. The streams follow, the forward ones first.
 */
enum { SIDE_LINK = 0 };

static void write_header(const void *token, uint8_t *header, const struct udp_mark *mark)
{
    datagram_encode(header, &(struct datagram){.kind = DATAGRAM_PROBE,
                                               .token = *(const uint64_t *)token,
                                               .stream = (uint16_t)mark->stream,
                                               .sequence = mark->sequence,
                                               .time = mark->time});
}

static bool read_header(const void *token, const uint8_t *header, struct udp_mark *mark)
{
    struct datagram datagram;
    if (!datagram_decode(header, DATAGRAM_HEADER_BYTES, &datagram))
        return false;
    mark->sequence = datagram.sequence;
    mark->time = datagram.time;
    return datagram.kind == DATAGRAM_PROBE && datagram.token == *(const uint64_t *)token &&
           datagram.stream == mark->stream;
}

static size_t default_length(const struct session *session, const struct path_mtu *mtu)
{
    size_t packet = mtu->bytes ? mtu->bytes : MAX(mtu->at_least, SAFE_MTU);
    size_t overhead = (size_t)address_udp_overhead(&session->peer);
    return MIN(MAX(packet, overhead + DATAGRAM_HEADER_BYTES), ETHERNET_MTU) - overhead;
}

bool udp_set_up(struct session *session, const struct udp_options *options, struct udp_setup *setup,
                json_t *record)
{
    size_t links = 1 + (size_t)options->streams * (session->settings->bidir ? DIRECTIONS : 1);
    if (!links_open(session, LINK_UDP, links, udp_prepare_socket, (void *)options) ||
        (session->is_client && !session_measure_idle_rtt(session, UDP_REQUIRED, record)) ||
        !links_await(session, LINK_UDP) ||
        !mtu_discover(session, SIDE_LINK, LARGEST_MTU, setup->mtus))
        return false;
    setup->pulse_fd = links_fd(session, LINK_UDP, SIDE_LINK);
    size_t link = SIDE_LINK + 1;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        if (!settings_measure(session->settings, direction))
            continue;
        struct udp_plan *plan = &setup->plans[direction];
        *plan = udp_plan_from(options, default_length(session, &setup->mtus[direction]));
        plan->keeps_mappings = direction == REVERSE;
        plan->codec = (struct udp_codec){DATAGRAM_HEADER_BYTES,
                                         write_header,
                                         read_header,
                                         &session->token,
                                         .sequence_at = DATAGRAM_SEQUENCE_AT + sizeof(uint32_t),
                                         .time_at = DATAGRAM_TIME_AT + sizeof(uint32_t)};
        for (size_t i = 0; i < plan->streams; i++)
            plan->fds[i] = links_fd(session, LINK_UDP, link++);
    }
    return true;
}
