#include "probe/abw/station.h"

#include "net/clock.h"
#include "net/transmit.h"
#include "net/udp_batch.h"
#include "probe/abw/messages.h"
#include "probe/mtu/discover.h"
#include "session/links.h"

#include <netinet/udp.h>
#include <sodium.h>
#include <stdlib.h>

/* Room for a whole train, so that the sender is not held to the pace of its own link. The kernel
 * grants what it allows. */
enum { BUFFER_BYTES = 4 << 20 };

enum { TRAIN_LINK, SEARCH_LINK, LINK_COUNT };

void station_ask_buffer(int fd, int option, int forced_option, size_t bytes)
{
    if (!socket_set(fd, SOL_SOCKET, forced_option, (int)bytes))
        socket_set(fd, SOL_SOCKET, option, (int)bytes);
}

static bool prepare_link(struct session *session, int fd, size_t index, void *context)
{
    (void)session, (void)index, (void)context;
    receive_ask_stamps(fd);
    transmit_forbid_fragments(fd);
    station_ask_buffer(fd, SO_RCVBUF, SO_RCVBUFFORCE, BUFFER_BYTES);
    station_ask_buffer(fd, SO_SNDBUF, SO_SNDBUFFORCE, BUFFER_BYTES);
    return true;
}

struct station *station_open(struct session *session)
{
    if (!links_open(session, LINK_UDP, LINK_COUNT, prepare_link, NULL))
        return NULL;
    struct station *station = calloc(1, sizeof *station);
    if (!station) {
        failure_set_errno(&session->failure, "cannot start the test");
        return NULL;
    }
    station->session = session;
    station->fd = -1;
    station->overhead = (size_t)address_udp_overhead(&session->peer);
    stamp_clock_init(&station->clock);
    station->origin = station->collected_at = clock_monotonic();
    /* A link that compresses would carry zeros faster than its rate. */
    randombytes_buf(station->outgoing, sizeof station->outgoing);
    return station;
}

bool station_await(struct station *station, size_t largest)
{
    if (!links_await(station->session, LINK_UDP))
        return false;
    station->fd = links_fd(station->session, LINK_UDP, TRAIN_LINK);
    bool able = udp_can_segment(station->fd) && udp_ask_coalescing(station->fd);
    station->offload = able ? OFFLOAD_ABLE : OFFLOAD_UNABLE;
    socket_set(station->fd, SOL_UDP, UDP_GRO, 0);
    return mtu_discover_up_to(station->session, SEARCH_LINK, largest, station->mtus);
}

nanos station_time(const struct station *station, nanos monotonic)
{
    nanos time = monotonic - station->origin;
    return llabs(time) < ABW_LONGEST_TIME ? time : NO_TIME;
}
