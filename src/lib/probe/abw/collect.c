#include "probe/abw/station.h"

#include "estimate/abw/train_plan.h"
#include "net/clock.h"
#include "wire/datagram.h"

/* The message that ends a round can overtake its last packets. How long to wait for those: */
static const nanos REORDER_WAIT = 6 * MILLISECOND; /* the very last one has come */
static const nanos STRAGGLER_WAIT = 15 * MILLISECOND;
static const nanos SILENT_WAIT = 150 * MILLISECOND; /* nothing has shown the link's speed */

struct collection {
    struct station *station;
    struct round_times *arrived;
    size_t received;
    nanos latest, latest_gap;
};

static void take(struct collection *collection, size_t index, const struct arrival *arrival)
{
    struct station *station = collection->station;
    nanos now = stamp_clock_follow(&station->clock), monotonic = now;
    if (arrival->source != STAMP_USER)
        stamp_clock_convert(&station->clock, arrival->time, station->collected_at, now, &monotonic);
    nanos time = station_time(station, monotonic);
    if (collection->arrived->times[index] != NO_TIME || time == NO_TIME)
        return;
    collection->arrived->times[index] = time;
    collection->latest_gap = time - collection->latest;
    collection->latest = time;
    collection->received++;
    station->stamps_late |= arrival->source == STAMP_USER;
}

/* Returns whether any packet was new. */
static bool drain(struct collection *collection)
{
    struct station *station = collection->station;
    size_t before = collection->received;
    uint8_t header[DATAGRAM_HEADER_BYTES];
    struct arrival arrival;
    /* Bounded, so that a flood cannot keep this thread from its deadlines. */
    for (int i = 0; i < 4 * ROUND_MAX_PACKETS &&
                    receive_datagram(station->fd, header, sizeof header, &arrival);
         i++) {
        struct datagram datagram;
        if (datagram_decode(header, MIN(arrival.length, sizeof header), &datagram) &&
            datagram.kind == DATAGRAM_PROBE && datagram.token == station->session->token &&
            datagram.sequence - station->next_sequence < collection->arrived->count)
            take(collection, (size_t)(datagram.sequence - station->next_sequence), &arrival);
    }
    if (collection->received > before)
        session_note_progress(station->session);
    return collection->received > before;
}

/* A reader that wakes for each packet disturbs the gaps, so it does only if it has to. */
static bool must_read_at_once(const struct station *station, const struct round *round)
{
    size_t needed = 2 * round_bytes(round) + 1024 * round_packets(round);
    return station->stamps_late || socket_get(station->fd, SOL_SOCKET, SO_RCVBUF) < (long)needed;
}

static json_t *await_message(struct collection *collection, const struct round *round,
                             const char *type)
{
    struct session *session = collection->station->session;
    struct pollfd link = {.fd = collection->station->fd, .events = POLLIN};
    size_t watched = must_read_at_once(collection->station, round);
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

json_t *station_collect(struct station *station, const struct round *round, const char *sent_type,
                        struct round_times *arrived)
{
    *arrived = (struct round_times){.count = round_packets(round)};
    for (size_t i = 0; i < arrived->count; i++)
        arrived->times[i] = NO_TIME;
    struct collection collection = {.station = station, .arrived = arrived};
    json_t *message = await_message(&collection, round, sent_type);
    if (!message)
        return NULL;
    drain(&collection);
    struct pollfd link = {.fd = station->fd, .events = POLLIN};
    while (collection.received < arrived->count) {
        nanos deadline = clock_monotonic() + straggler_wait(&collection);
        if (session_poll(station->session, &link, station->stamps_late, deadline) == WAKE_OVER ||
            !drain(&collection))
            break;
    }
    arrived->source = station->stamps_late ? STAMP_USER : STAMP_KERNEL;
    station->collected_at = clock_monotonic();
    station->next_sequence += arrived->count;
    return message;
}
