#include "probes/abw/endpoint.h"

#include "net/clock.h"
#include "net/transmit.h"
#include "net/udp_batch.h"
#include "probes/abw/messages.h"
#include "probes/mtu/discover.h"
#include "session/links.h"

#include <netinet/udp.h>
#include <sodium.h>
#include <stdlib.h>

/* Room for a whole train, so that the sender is not held to the pace of its own link. The kernel
 * grants what it allows. */
enum { BUFFER_BYTES = 4 << 20 };

enum { TRAIN_LINK, SEARCH_LINK, LINK_COUNT };

void endpoint_ask_buffer(int fd, int option, int forced_option, size_t bytes)
{
    if (!socket_set(fd, SOL_SOCKET, forced_option, (int)bytes))
        socket_set(fd, SOL_SOCKET, option, (int)bytes);
}

static bool prepare_link(struct session *session, int fd, size_t index, void *context)
{
    (void)session, (void)index, (void)context;
    receive_ask_timestamps(fd);
    transmit_forbid_fragments(fd);
    endpoint_ask_buffer(fd, SO_RCVBUF, SO_RCVBUFFORCE, BUFFER_BYTES);
    endpoint_ask_buffer(fd, SO_SNDBUF, SO_SNDBUFFORCE, BUFFER_BYTES);
    return true;
}

struct endpoint *endpoint_open(struct session *session)
{
    if (!links_open(session, LINK_UDP, LINK_COUNT, prepare_link, NULL))
        return NULL;
    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint) {
        failure_set_errno(&session->failure, "cannot start the test");
        return NULL;
    }
    endpoint->session = session;
    endpoint->fd = -1;
    endpoint->overhead = (size_t)address_udp_overhead(&session->peer);
    timestamp_clock_init(&endpoint->clock);
    endpoint->origin = endpoint->collected_at = clock_monotonic();
    /* A link that compresses would carry zeros faster than its rate. */
    randombytes_buf(endpoint->outgoing, sizeof endpoint->outgoing);
    return endpoint;
}

bool endpoint_await(struct endpoint *endpoint, size_t largest)
{
    if (!links_await(endpoint->session, LINK_UDP))
        return false;
    endpoint->fd = links_fd(endpoint->session, LINK_UDP, TRAIN_LINK);
    bool able = udp_can_segment(endpoint->fd) && udp_ask_coalescing(endpoint->fd);
    endpoint->offload = able ? OFFLOAD_ABLE : OFFLOAD_UNABLE;
    socket_set(endpoint->fd, SOL_UDP, UDP_GRO, 0);
    return mtu_discover(endpoint->session, SEARCH_LINK, largest, endpoint->mtus);
}

nanos endpoint_time(const struct endpoint *endpoint, nanos monotonic)
{
    nanos time = monotonic - endpoint->origin;
    return llabs(time) < ABW_LONGEST_TIME ? time : NO_TIME;
}
