#include "probe/abw/station.h"

#include "net/clock.h"
#include "net/transmit.h"
#include "probe/abw/messages.h"
#include "probe/mtu/discover.h"
#include "session/links.h"

#include <sodium.h>
#include <stdlib.h>

/* Room for a whole round, so that nobody has to wake while a train passes. The kernel grants what
 * it allows. */
enum { BUFFER_BYTES = 4 << 20 };

enum { TRAIN_LINK, SEARCH_LINK, LINK_COUNT };

static bool prepare_link(struct session *session, int fd, size_t index, void *context)
{
    (void)session, (void)index, (void)context;
    receive_ask_stamps(fd);
    transmit_forbid_fragments(fd);
    if (!socket_set(fd, SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES))
        socket_set(fd, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES);
    if (!socket_set(fd, SOL_SOCKET, SO_SNDBUFFORCE, BUFFER_BYTES))
        socket_set(fd, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES);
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
    randombytes_buf(station->padding, sizeof station->padding);
    return station;
}

bool station_await(struct station *station, size_t largest)
{
    if (!links_await(station->session, LINK_UDP))
        return false;
    station->fd = links_fd(station->session, LINK_UDP, TRAIN_LINK);
    return mtu_discover_up_to(station->session, SEARCH_LINK, largest, station->mtus);
}

nanos station_time(const struct station *station, nanos monotonic)
{
    nanos time = monotonic - station->origin;
    return llabs(time) < ABW_LONGEST_TIME ? time : NO_TIME;
}
