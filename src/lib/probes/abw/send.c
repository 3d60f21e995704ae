#include "probes/abw/endpoint.h"

#include "net/pace.h"
#include "net/transmit.h"
#include "wire/datagram.h"

#include <errno.h>
#include <netinet/udp.h>

enum { SENDS_PER_CALL = 64 };

/* No more than this of the receive buffer goes to a timestamp that waits. */
enum { TIMESTAMP_BYTES = 1024 };

/* A full socket buffer means a link or a shaper on this host, which makes room at its own pace. A
 * fast link would run dry during a sleep, so the first tries spin. */
static const nanos BUFFER_SPIN = MILLISECOND;
static const nanos BUFFER_RETRY = 200 * MICROSECOND;
static const nanos LONGEST_BLOCK = SECOND;
/* Closely paced packets leave no time to sleep, and a peer may ask for 20 s of them. The session
 * is looked at this often all the same, which is longer than any such train that is planned. */
static const nanos LONGEST_SPIN = 500 * MILLISECOND;
/* Taking a timestamp off the socket costs less than this. */
static const nanos SPARE_TIME = 8 * MICROSECOND;

struct sending {
    struct endpoint *endpoint;
    const struct train *train;
    size_t sends, timestamped; /* of endpoint->departures, and how many have the kernel's time */
    size_t reports, room;      /* timestamps of all layers: those read, and those that can wait */
};

struct call {
    struct mmsghdr messages[SENDS_PER_CALL];
    struct iovec parts[SENDS_PER_CALL];
    size_t count;
};

static size_t payload_bytes(const struct sending *sending)
{
    return sending->train->size - sending->endpoint->overhead;
}

/* Returns the number of packets. Back-to-back ones go many to a call, so that none waits. */
static size_t prepare_call(struct call *call, const struct sending *sending, size_t first)
{
    struct endpoint *endpoint = sending->endpoint;
    const struct train *train = sending->train;
    size_t payload = payload_bytes(sending);
    size_t most = train->gap || train->burst > 1
                      ? train->burst
                      : MIN(SENDS_PER_CALL, sizeof endpoint->outgoing / payload);
    size_t count = MIN(most, train->count - first);
    struct datagram datagram = {.kind = DATAGRAM_PROBE, .token = endpoint->session->token};
    for (size_t i = 0; i < count; i++) {
        datagram.sequence = endpoint->next_sequence + first + i;
        datagram_encode(endpoint->outgoing + i * payload, &datagram);
    }
    call->count = 0;
    for (size_t i = 0; i < count; i += train->burst, call->count++) {
        struct iovec *part = &call->parts[call->count];
        *part = (struct iovec){endpoint->outgoing + i * payload,
                               MIN(train->burst, count - i) * payload};
        call->messages[call->count] =
            (struct mmsghdr){.msg_hdr = {.msg_iov = part, .msg_iovlen = 1}};
    }
    return count;
}

static bool sleep_until(struct endpoint *endpoint, nanos time)
{
    nanos now = clock_monotonic();
    if (time <= now && now - endpoint->polled_at < LONGEST_SPIN)
        return true;
    endpoint->polled_at = MAX(time, now);
    return session_poll(endpoint->session, NULL, 0, time) != WAKE_OVER;
}

static bool await_room(struct endpoint *endpoint, nanos blocked_for)
{
    struct session *session = endpoint->session;
    if (blocked_for > LONGEST_BLOCK)
        return failure_set(&session->failure, CAUSE_LOCAL,
                           "the network device of %s takes no packets", session->local_name);
    return blocked_for < BUFFER_SPIN || sleep_until(endpoint, clock_monotonic() + BUFFER_RETRY);
}

/* A packet that this host refuses is passed over, as one that the path drops would be. */
static bool make_call(struct sending *sending, struct call *call, size_t first)
{
    struct endpoint *endpoint = sending->endpoint;
    size_t burst = sending->train->burst;
    nanos moved_at = clock_monotonic();
    /* The error may be one that ICMP left for an earlier packet, so each gets a second try. */
    bool retried = false;
    for (size_t done = 0; done < call->count;) {
        nanos before = clock_monotonic();
        int sent = sendmmsg(endpoint->fd, call->messages + done, (unsigned)(call->count - done), 0);
        int error = sent < 0 ? errno : 0;
        nanos after = clock_monotonic();
        /* Until the kernel says otherwise, the sends of one call are taken to have left evenly. */
        for (int i = 0; i < sent; i++, done++)
            endpoint->departures[sending->sends++] =
                (struct departure){before,
                                   after,
                                   before + (after - before) * i / sent,
                                   first + done * burst,
                                   call->parts[done].iov_len / payload_bytes(sending),
                                   false};
        moved_at = sent > 0 ? after : moved_at;
        if (error == EAGAIN && !await_room(endpoint, after - moved_at))
            return false;
        /* The route's device lacks checksum offload, as some tunnels do. */
        if (burst > 1 && (error == EIO || error == EINVAL))
            endpoint->offload = OFFLOAD_UNABLE;
        bool refused = error && error != EAGAIN;
        done += refused && retried;
        retried = refused && !retried;
    }
    return true;
}

/* Stacked devices multiply the timestamps, so a train cannot always wait for spare time. */
static bool may_overflow(const struct sending *sending)
{
    size_t layers = sending->endpoint->layers;
    return layers > 1 &&
           (sending->sends + SENDS_PER_CALL) * layers > sending->reports + sending->room;
}

static bool should_read(const struct sending *sending, nanos until)
{
    return until == NEVER || may_overflow(sending) ||
           (sending->timestamped < sending->sends && clock_monotonic() < until);
}

/* Timestamps take room in the receive buffer, which on most hosts holds only a few hundred. */
static void read_timestamps(struct sending *sending, nanos until)
{
    struct endpoint *endpoint = sending->endpoint;
    size_t i = 0;
    for (nanos timestamp = 0, time = 0;
         should_read(sending, until) && transmit_next_timestamp(endpoint->fd, &i, &timestamp, NULL);
         sending->reports++) {
        timestamp_clock_follow(&endpoint->clock);
        struct departure *departure = &endpoint->departures[MIN(i, TRAIN_MAX_PACKETS - 1)];
        if (i < sending->sends && !departure->is_timestamped &&
            timestamp_clock_convert(&endpoint->clock, timestamp, departure->before,
                                    departure->after, &time)) {
            departure->time = time;
            departure->is_timestamped = true;
            sending->timestamped++;
        }
    }
}

static bool send_train(struct sending *sending, nanos due)
{
    const struct train *train = sending->train;
    struct call call;
    for (size_t first = 0, count = 0; first < train->count; first += count) {
        read_timestamps(sending, due - SPARE_TIME);
        if (!sleep_until(sending->endpoint, pace_wake_time(due)))
            return false;
        count = prepare_call(&call, sending, first);
        nanos now = pace_spin_until(due);
        if (!make_call(sending, &call, first))
            return false;
        /* The first send after a pause is slow, so the train counts from its end. */
        if (first == 0)
            due = now = clock_monotonic();
        due = train_next_due(train, due, now);
    }
    read_timestamps(sending, NEVER);
    if (sending->sends > 0)
        sending->endpoint->layers =
            MAX(sending->endpoint->layers, sending->reports / sending->sends);
    return true;
}

static void note_times(const struct sending *sending, struct round_times *sent)
{
    const struct endpoint *endpoint = sending->endpoint;
    nanos *times = sent->times + sent->count;
    for (size_t i = 0; i < sending->train->count; i++)
        times[i] = NO_TIME;
    for (const struct departure *one = endpoint->departures;
         one < endpoint->departures + sending->sends; one++)
        for (size_t k = 0; k < one->count; k++)
            times[one->first + k] = endpoint_time(endpoint, one->time);
    sent->count += sending->train->count;
    if (sending->timestamped < sending->sends)
        sent->source = TIMESTAMP_USER;
}

bool endpoint_send(struct endpoint *endpoint, const struct train_round *round)
{
    struct round_times *sent = &endpoint->sent;
    sent->count = 0;
    sent->source = TIMESTAMP_KERNEL;
    endpoint->polled_at = clock_monotonic();
    size_t room = (size_t)MAX(socket_get(endpoint->fd, SOL_SOCKET, SO_RCVBUF), 0) / TIMESTAMP_BYTES;
    for (size_t i = 0; i < round->count; i++) {
        struct sending sending = {endpoint, .train = &round->trains[i], .room = room};
        /* The minimum pause keeps the round's packets clear of the message that announced it. */
        nanos due = clock_monotonic() + MAX(sending.train->pause, MILLISECOND);
        socket_set(endpoint->fd, SOL_UDP, UDP_SEGMENT,
                   sending.train->burst > 1 ? (int)payload_bytes(&sending) : 0);
        transmit_ask_timestamps(endpoint->fd);
        if (!send_train(&sending, due))
            return false;
        note_times(&sending, sent);
        endpoint->next_sequence += sending.train->count;
    }
    sent->mtu = transmit_path_mtu(endpoint->fd);
    sent->offload = endpoint->offload;
    return true;
}
