#include "session/echo.h"

#include "base/bytes.h"
#include "net/clock.h"
#include "net/obstacle.h"
#include "net/receive.h"
#include "net/thread.h"
#include "session/internal.h"
#include "stats/quantile.h"
#include "wire/datagram.h"

#include <errno.h>

enum { IDLE_ECHOES = 5 };

bool echo_open(struct echo *echo, struct session *session)
{
    *echo = (struct echo){.token = session->token};
    echo->fd = socket_open(&session->peer, SOCK_DGRAM, 0, &session->origin, &session->failure);
    if (echo->fd < 0)
        return false;
    receive_ask_timestamps(echo->fd);
    if (connect(echo->fd, &session->peer.any, address_length(&session->peer)) == 0)
        return true;
    close_fd(&echo->fd);
    return failure_set_connect(&session->failure, errno, session->peer_name, &session->peer);
}

void echo_close(struct echo *echo)
{
    close_fd(&echo->fd);
}

void echo_send(struct echo *echo)
{
    uint8_t bytes[DATAGRAM_ECHO_BYTES] = {0};
    datagram_encode(
        bytes,
        &(struct datagram){.kind = DATAGRAM_ECHO, .token = echo->token, .sequence = echo->sent});
    echo->sent_at[echo->sent++ % ECHO_WINDOW] = clock_monotonic();
    send(echo->fd, bytes, sizeof bytes, 0);
}

static bool is_awaited(const struct echo *echo, const struct datagram *datagram)
{
    return datagram->kind == DATAGRAM_ECHO_REPLY && datagram->token == echo->token &&
           datagram->sequence < echo->sent && echo->sent - datagram->sequence <= ECHO_WINDOW &&
           echo->sent_at[datagram->sequence % ECHO_WINDOW] != 0;
}

/* A correction that does not fit inside the time that passed comes from a stepped clock. */
static nanos without(nanos elapsed, nanos correction)
{
    return correction >= 0 && correction < elapsed ? elapsed - correction : elapsed;
}

bool echo_receive(struct echo *echo, struct echo_reply *reply)
{
    uint8_t bytes[DATAGRAM_ECHO_BYTES];
    struct arrival arrival;
    while (receive_datagram(echo->fd, bytes, sizeof bytes, &arrival)) {
        struct datagram datagram;
        if (arrival.length < sizeof bytes || !datagram_decode(bytes, sizeof bytes, &datagram) ||
            !is_awaited(echo, &datagram))
            continue;
        nanos *sent_at = &echo->sent_at[datagram.sequence % ECHO_WINDOW];
        nanos unread_for = clock_wall() - arrival.time;
        nanos elapsed = without(clock_monotonic() - *sent_at, unread_for);
        *reply = (struct echo_reply){.sequence = datagram.sequence,
                                     .reflected = get_big_endian(bytes + DATAGRAM_HEADER_BYTES, 8),
                                     .sent_at = *sent_at,
                                     .rtt = without(elapsed, datagram.tag)};
        *sent_at = 0;
        echo->answered++;
        return true;
    }
    return false;
}

struct idle_samples {
    double seconds[IDLE_ECHOES];
    size_t count;
};

static void gather(struct session *session, struct echo *echo, nanos deadline,
                   struct idle_samples *samples)
{
    struct pollfd fd = {.fd = echo->fd, .events = POLLIN};
    while (samples->count < IDLE_ECHOES && session_poll(session, &fd, 1, deadline) == WAKE_READY) {
        struct echo_reply reply;
        while (samples->count < IDLE_ECHOES && echo_receive(echo, &reply))
            samples->seconds[samples->count++] = nanos_to_seconds(reply.rtt);
        if (clock_monotonic() >= deadline)
            return;
    }
}

static void echo_round(struct session *session, struct echo *echo, struct idle_samples *samples)
{
    /* Apart, so that they neither queue behind each other nor all meet the same cross packet. */
    nanos gap = MIN(session->rtt / 16, 2 * MILLISECOND);
    for (int i = 0; i < IDLE_ECHOES && !session_is_over(session); i++) {
        echo_send(echo);
        gather(session, echo, clock_monotonic() + gap, samples);
    }
    gather(session, echo, clock_monotonic() + session->rtt * 3 / 2 + 20 * MILLISECOND, samples);
}

bool session_measure_idle_rtt(struct session *session, enum udp_need need, json_t *record)
{
    struct echo echo;
    if (!echo_open(&echo, session))
        return false;
    struct idle_samples samples = {0};
    nanos began = clock_monotonic();
    do
        echo_round(session, &echo, &samples);
    while (samples.count == 0 && need == UDP_REQUIRED && !session_udp_is_overdue(session, began) &&
           !session_is_over(session));
    echo_close(&echo);

    if (samples.count == 0) {
        record_set(record, METRIC_IDLE_RTT_MIN_S, nanos_to_seconds(session->rtt));
        return need == UDP_REQUIRED && session_fail_udp_blocked(session);
    }
    sort_ascending(samples.seconds, samples.count);
    record_set(record, METRIC_IDLE_RTT_MIN_S, samples.seconds[0]);
    record_set(record, METRIC_IDLE_RTT_MEDIAN_S,
               quantile_of_sorted(samples.seconds, samples.count, 0.5));
    record_set(record, METRIC_IDLE_RTT_MAX_S, samples.seconds[samples.count - 1]);
    session->rtt = nanos_from_seconds(samples.seconds[0]);
    return true;
}
