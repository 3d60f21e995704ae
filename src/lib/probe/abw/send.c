#include "probe/abw/station.h"

#include "net/pace.h"
#include "net/transmit.h"
#include "wire/datagram.h"

#include <errno.h>

enum { PACKETS_PER_CALL = 64 };

/* A full socket buffer means a shaper on this host, which makes room at its own pace. */
static const nanos BUFFER_RETRY = 200 * MICROSECOND;
static const nanos LONGEST_BLOCK = SECOND;

struct departure {
    struct station *station;
    const struct train *train;
    /* Around the call that sent each packet, which checks the kernel's stamp. */
    nanos before[TRAIN_MAX_PACKETS], after[TRAIN_MAX_PACKETS];
    size_t positions[TRAIN_MAX_PACKETS]; /* of the packets that left, in turn */
    size_t sent;
};

struct call {
    struct mmsghdr messages[PACKETS_PER_CALL];
    struct iovec parts[PACKETS_PER_CALL][2];
    uint8_t headers[PACKETS_PER_CALL][DATAGRAM_HEADER_BYTES];
};

static void prepare_call(struct call *call, const struct departure *departure, size_t first,
                         size_t count)
{
    struct station *station = departure->station;
    size_t padding = departure->train->size - station->overhead - DATAGRAM_HEADER_BYTES;
    for (size_t i = 0; i < count; i++) {
        struct datagram datagram = {.kind = DATAGRAM_PROBE,
                                    .token = station->session->token,
                                    .sequence = station->next_sequence + first + i};
        datagram_encode(call->headers[i], &datagram);
        call->parts[i][0] = (struct iovec){call->headers[i], DATAGRAM_HEADER_BYTES};
        call->parts[i][1] = (struct iovec){station->padding, padding};
        call->messages[i] =
            (struct mmsghdr){.msg_hdr = {.msg_iov = call->parts[i], .msg_iovlen = 2}};
    }
}

static bool sleep_until(struct session *session, nanos time)
{
    return time <= clock_monotonic() || session_poll(session, NULL, 0, time) != WAKE_OVER;
}

/* A packet that this host refuses is passed over, as one that the path drops would be. */
static bool make_call(struct departure *departure, struct call *call, size_t first, size_t count)
{
    struct station *station = departure->station;
    nanos give_up = clock_monotonic() + LONGEST_BLOCK;
    /* The error may be one that ICMP left for an earlier packet, so each gets a second try. */
    bool retried = false;
    for (size_t done = 0; done < count;) {
        nanos before = clock_monotonic();
        int sent = sendmmsg(station->fd, call->messages + done, (unsigned)(count - done), 0);
        bool blocked = sent < 0 && errno == EAGAIN;
        nanos after = clock_monotonic();
        for (int i = 0; i < sent; i++) {
            departure->before[departure->sent] = before;
            departure->after[departure->sent] = after;
            departure->positions[departure->sent++] = first + done++;
        }
        if (blocked && clock_monotonic() > give_up)
            return failure_set(&station->session->failure, CAUSE_LOCAL,
                               "the network device of %s takes no packets",
                               station->session->local_name);
        if (blocked && !sleep_until(station->session, clock_monotonic() + BUFFER_RETRY))
            return false;
        if (sent > 0)
            give_up = clock_monotonic() + LONGEST_BLOCK;
        done += sent < 0 && !blocked && retried;
        retried = sent < 0 && !blocked && !retried;
    }
    return true;
}

static bool send_train(struct departure *departure, nanos due)
{
    const struct train *train = departure->train;
    struct call call;
    for (size_t first = 0, count = 0; first < train->count; first += count) {
        count = train->gap ? 1 : MIN(PACKETS_PER_CALL, train->count - first);
        if (!sleep_until(departure->station->session, pace_wake_time(due)))
            return false;
        prepare_call(&call, departure, first, count);
        nanos now = pace_spin_until(due);
        if (!make_call(departure, &call, first, count))
            return false;
        /* The first send after a pause is slow, so the train counts from its end. */
        due = first == 0 ? clock_monotonic() + train->gap : train_next_due(train, due, now);
    }
    return true;
}

/* Returns whether every time is the kernel's. */
static bool read_times(const struct departure *departure, nanos *times)
{
    struct station *station = departure->station;
    for (size_t i = 0; i < departure->train->count; i++)
        times[i] = NO_TIME;
    /* Without stamps, the packets of one call are taken to have left evenly. */
    for (size_t i = 0, from = 0, to = 0; i < departure->sent; i++) {
        if (i == to)
            from = i;
        while (to < departure->sent && departure->before[to] == departure->before[from])
            to++;
        nanos step = (departure->after[i] - departure->before[i]) / (nanos)(to - from);
        times[departure->positions[i]] =
            station_time(station, departure->before[i] + step * (nanos)(i - from));
    }
    size_t stamped = 0;
    size_t i = 0;
    stamp_clock_follow(&station->clock);
    for (nanos stamp = 0, time = 0; transmit_next_stamp(station->fd, &i, &stamp);) {
        if (i < departure->sent && stamp_clock_convert(&station->clock, stamp, departure->before[i],
                                                       departure->after[i], &time)) {
            times[departure->positions[i]] = station_time(station, time);
            stamped++;
        }
    }
    return stamped == departure->sent;
}

bool station_send(struct station *station, const struct round *round, struct round_times *sent)
{
    sent->count = 0;
    sent->source = STAMP_KERNEL;
    struct departure departure = {.station = station};
    for (size_t i = 0; i < round->count; i++) {
        departure.train = &round->trains[i];
        departure.sent = 0;
        /* The least pause lets the control message that announced the round get clear of it. */
        nanos due = clock_monotonic() + MAX(departure.train->pause, MILLISECOND);
        transmit_ask_stamps(station->fd);
        if (!send_train(&departure, due))
            return false;
        if (!read_times(&departure, sent->times + sent->count))
            sent->source = STAMP_USER;
        sent->count += departure.train->count;
        station->next_sequence += departure.train->count;
    }
    sent->mtu = transmit_path_mtu(station->fd);
    return true;
}
