#include "probes/abw/endpoint.h"

#include "net/clock.h"
#include "net/udp_batch.h"
#include "probes/abw/estimate/train_plan.h"
#include "wire/datagram.h"

#include <netinet/udp.h>

/* The message that ends a round can overtake its last packets. How long to wait for those: */
static const nanos REORDER_WAIT = 6 * MILLISECOND; /* the very last one has come */
static const nanos STRAGGLER_WAIT = 15 * MILLISECOND;
static const nanos SILENT_WAIT = 150 * MILLISECOND; /* nothing has shown the link's speed */

/* The kernel charges a packet to the socket with the buffer that holds it: a page at worst. */
enum { BUFFER_OVERHEAD = 1024, BUFFER_FACTOR = 2, MOST_BUFFER_BYTES = 64 << 20 };

struct collection {
    struct endpoint *endpoint;
    struct round_times *arrived;
    size_t received;
    size_t read_bytes; /* of each buffer: a burst has headers all through it */
    nanos latest, latest_gap;
};

static nanos arrival_time(struct endpoint *endpoint, const struct arrival *arrival)
{
    nanos now = timestamp_clock_follow(&endpoint->clock), monotonic = now;
    if (arrival->source != TIMESTAMP_USER)
        timestamp_clock_convert(&endpoint->clock, arrival->time, endpoint->collected_at, now,
                                &monotonic);
    endpoint->timestamps_late |= arrival->source == TIMESTAMP_USER;
    return endpoint_time(endpoint, monotonic);
}

static void take(struct collection *collection, const uint8_t *bytes, size_t length, nanos time)
{
    const struct endpoint *endpoint = collection->endpoint;
    struct datagram datagram;
    if (!datagram_decode(bytes, length, &datagram) || datagram.kind != DATAGRAM_PROBE ||
        datagram.token != endpoint->session->token)
        return;
    uint64_t index = datagram.sequence - endpoint->next_sequence;
    if (index >= collection->arrived->count || collection->arrived->times[index] != NO_TIME ||
        time == NO_TIME)
        return;
    collection->arrived->times[index] = time;
    if (time != collection->latest)
        collection->latest_gap = time - collection->latest;
    collection->latest = time;
    collection->received++;
}

/* Returns whether any packet was new. */
static bool drain(struct collection *collection)
{
    struct endpoint *endpoint = collection->endpoint;
    size_t before = collection->received;
    struct arrival arrival;
    /* Bounded, so that a flood cannot keep this thread from its deadlines. */
    for (size_t i = 0;
         i < 2 * collection->arrived->count + BURST_MAX_PACKETS &&
         receive_datagram(endpoint->fd, endpoint->incoming, collection->read_bytes, &arrival);
         i++) {
        nanos time = arrival_time(endpoint, &arrival);
        size_t length = MIN(arrival.length, collection->read_bytes);
        for (size_t at = 0; at < length; at += arrival.segment ? arrival.segment : length)
            take(collection, endpoint->incoming + at, length - at, time);
    }
    if (collection->received > before)
        session_note_progress(endpoint->session);
    return collection->received > before;
}

static size_t buffer_needed(const struct train_round *round)
{
    return BUFFER_FACTOR * round_bytes(round) + BUFFER_OVERHEAD * round_packets(round);
}

static bool buffer_holds(const struct endpoint *endpoint, const struct train_round *round)
{
    return socket_get(endpoint->fd, SOL_SOCKET, SO_RCVBUF) >= (long)buffer_needed(round);
}

void endpoint_expect(struct endpoint *endpoint, const struct train_round *round)
{
    /* Packets that GRO merges share one timestamp, so it is off for single packets. */
    socket_set(endpoint->fd, SOL_UDP, UDP_GRO, round_has_bursts(round));
    /* The kernel doubles what is asked for. */
    if (!buffer_holds(endpoint, round))
        endpoint_ask_buffer(endpoint->fd, SO_RCVBUF, SO_RCVBUFFORCE,
                            MIN(buffer_needed(round), MOST_BUFFER_BYTES) / 2 + 1);
}

static json_t *await_message(struct collection *collection, const struct train_round *round,
                             const char *type)
{
    struct session *session = collection->endpoint->session;
    struct pollfd link = {.fd = collection->endpoint->fd, .events = POLLIN};
    /* A reader that wakes for each packet disturbs the dispersion, so that is a last resort. */
    size_t watched =
        collection->endpoint->timestamps_late || !buffer_holds(collection->endpoint, round);
    nanos deadline =
        clock_monotonic() + round_duration(round) + PLAN_LONGEST_ROUND + session->settings->silence;
    for (;;) {
        enum wake wake = session_wait(session, &link, watched, deadline);
        if (wake == WAKE_OVER)
            return NULL;
        if (wake == WAKE_MESSAGE && session_message_is(session, type))
            return json_deep_copy(session_message(session));
        if (clock_monotonic() >= deadline) {
            failure_set(&session->failure, CAUSE_PROTOCOL, "%s did not finish sending its trains",
                        session->peer_name);
            return NULL;
        }
        drain(collection);
    }
}

static nanos straggler_wait(const struct collection *collection)
{
    if (collection->arrived->times[collection->arrived->count - 1] != NO_TIME)
        return REORDER_WAIT;
    if (collection->received < 2)
        return SILENT_WAIT;
    return MIN(SILENT_WAIT, STRAGGLER_WAIT + 3 * MAX(0, collection->latest_gap));
}

json_t *endpoint_collect(struct endpoint *endpoint, const struct train_round *round,
                         const char *sent_type)
{
    struct round_times *arrived = &endpoint->arrived;
    arrived->count = round_packets(round);
    for (size_t i = 0; i < arrived->count; i++)
        arrived->times[i] = NO_TIME;
    struct collection collection = {
        .endpoint = endpoint,
        .arrived = arrived,
        .read_bytes = round_has_bursts(round) ? sizeof endpoint->incoming : DATAGRAM_HEADER_BYTES,
    };
    json_t *message = await_message(&collection, round, sent_type);
    if (!message)
        return NULL;
    drain(&collection);
    struct pollfd link = {.fd = endpoint->fd, .events = POLLIN};
    while (collection.received < arrived->count) {
        nanos deadline = clock_monotonic() + straggler_wait(&collection);
        if (session_poll(endpoint->session, &link, endpoint->timestamps_late, deadline) ==
                WAKE_OVER ||
            !drain(&collection))
            break;
    }
    arrived->source = endpoint->timestamps_late ? TIMESTAMP_USER : TIMESTAMP_KERNEL;
    arrived->offload = endpoint->offload;
    uint32_t drops = socket_memory(endpoint->fd, SK_MEMINFO_DROPS);
    arrived->drops = drops - endpoint->drops;
    endpoint->drops = drops;
    endpoint->collected_at = clock_monotonic();
    endpoint->next_sequence += arrived->count;
    return message;
}
