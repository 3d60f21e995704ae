/* Round trips of datagrams on one connected socket: Sonde's echoes, STAMP and ICMP. */
#include "probes/rtt/pinger.h"

#include "base/bytes.h"
#include "net/clock.h"
#include "net/echo_socket.h"
#include "net/receive.h"
#include "net/transmit.h"
#include "wire/datagram.h"
#include "wire/icmp_echo.h"
#include "wire/stamp.h"

#include <errno.h>
#include <stdlib.h>

enum { LONGEST_PACKET = ICMP_REPLY_BYTES, REPLIES_PER_TURN = 64 };

_Static_assert((int)STAMP_PACKET_BYTES <= (int)LONGEST_PACKET, "every dialect fits");

/* The wall clock has stepped if it strays this far from the monotonic one. */
#define CLOCK_STEP MILLISECOND

struct answer {
    uint64_t request, reflected;
    nanos received_at, held; /* by the reflector's clock, if `reflected` is not 0 */
    size_t ip_header_bytes;  /* that a raw socket delivered with it */
};

struct dialect {
    size_t (*encode)(const struct pinger *pinger, size_t request, uint8_t *bytes);
    bool (*decode)(const struct pinger *pinger, const uint8_t *bytes, size_t length,
                   struct answer *answer);
};

static size_t encode_echo(const struct pinger *pinger, size_t request, uint8_t *bytes)
{
    datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_ECHO,
                                              .token = pinger->session->token,
                                              .sequence = request});
    return DATAGRAM_ECHO_BYTES;
}

static bool decode_echo(const struct pinger *pinger, const uint8_t *bytes, size_t length,
                        struct answer *answer)
{
    struct datagram reply;
    if (length < DATAGRAM_ECHO_BYTES || !datagram_decode(bytes, length, &reply))
        return false;
    *answer = (struct answer){reply.sequence, get_big_endian(bytes + DATAGRAM_HEADER_BYTES, 8),
                              reply.time, reply.tag, 0};
    return reply.kind == DATAGRAM_ECHO_REPLY && reply.token == pinger->session->token;
}

static size_t encode_stamp(const struct pinger *pinger, size_t request, uint8_t *bytes)
{
    stamp_encode_request(bytes, (uint32_t)request, pinger->requests[request].wall);
    return STAMP_PACKET_BYTES;
}

static bool decode_stamp(const struct pinger *pinger, const uint8_t *bytes, size_t length,
                         struct answer *answer)
{
    struct stamp_reply reply;
    if (!stamp_decode_reply(bytes, length, &reply) || reply.sequence >= pinger->trips.sent)
        return false;
    *answer = (struct answer){reply.sequence, (uint64_t)reply.reflector_sequence + 1,
                              reply.received_at, reply.sent_at - reply.received_at, 0};
    return stamp_answers(&reply, pinger->requests[reply.sequence].wall);
}

static size_t encode_icmp(const struct pinger *pinger, size_t request, uint8_t *bytes)
{
    const struct session *session = pinger->session;
    icmp_echo_encode(bytes, address_is_ipv4(&session->peer),
                     &(struct icmp_echo){session->token, request});
    icmp_echo_seal(bytes, ICMP_ECHO_BYTES, (uint16_t)session->token);
    return ICMP_ECHO_BYTES;
}

static bool decode_icmp(const struct pinger *pinger, const uint8_t *bytes, size_t length,
                        struct answer *answer)
{
    struct icmp_echo reply;
    if (!icmp_echo_decode(bytes, length, address_is_ipv4(&pinger->session->peer), &reply))
        return false;
    *answer = (struct answer){.request = reply.sequence,
                              .ip_header_bytes = icmp_echo_offset(bytes, length)};
    return reply.token == pinger->session->token;
}

static bool attach(struct pinger *pinger, int fd)
{
    struct session *session = pinger->session;
    pinger->fds[pinger->fd_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    receive_ask_timestamps(fd);
    receive_ask_ttl(fd);
    transmit_ask_timestamps(fd);
    icmp_errors_ask(fd);
    return connect(fd, &session->peer.any, address_length(&session->peer)) == 0 ||
           failure_set_connect(&session->failure, errno, session->peer_name, &session->peer);
}

static bool open_udp(struct pinger *pinger)
{
    struct session *session = pinger->session;
    int fd = socket_open(&session->peer, SOCK_DGRAM, 0, &session->origin, &session->failure);
    return fd >= 0 && attach(pinger, fd);
}

static bool open_icmp(struct pinger *pinger)
{
    struct session *session = pinger->session;
    int fd =
        echo_socket_open(&session->peer, &session->origin, session->local_name, &session->failure);
    return fd >= 0 && attach(pinger, fd);
}

static void send_request(struct pinger *pinger, size_t request)
{
    uint8_t bytes[LONGEST_PACKET] = {0};
    size_t length = pinger->method->dialect->encode(pinger, request, bytes);
    /* The first error may be one that ICMP left for an earlier request. */
    for (int tries = 0; tries < 2 && send(pinger->fds[0].fd, bytes, length, 0) < 0; tries++) {
        pinger->obstacle.error = errno;
        pinger->send_failed = true;
    }
}

static void take_transmit_timestamps(struct pinger *pinger)
{
    size_t request = 0;
    for (nanos time = 0;
         transmit_next_timestamp(pinger->fds[0].fd, &request, &time, &pinger->obstacle.icmp);)
        if (!pinger->send_failed && request < pinger->trips.sent &&
            !pinger->requests[request].timestamp)
            pinger->requests[request].timestamp = time;
}

static void take_answer(struct pinger *pinger, const struct answer *answer,
                        const struct arrival *arrival)
{
    const struct request_times *request = &pinger->requests[answer->request];
    nanos left = request->timestamp ? request->timestamp : request->wall;
    nanos elapsed = clock_monotonic() - request->monotonic;
    bool stepped = llabs(clock_wall() - request->wall - elapsed) > CLOCK_STEP;
    pinger->user_timestamped |= stepped || !request->timestamp || arrival->source == TIMESTAMP_USER;

    struct round_trip reply = {.rtt = stepped ? elapsed : arrival->time - left,
                               .reflected = answer->reflected,
                               .length = arrival->length - answer->ip_header_bytes,
                               .ttl = arrival->ttl};
    if (answer->reflected && answer->held >= 0 && answer->held < reply.rtt) {
        reply.rtt -= answer->held;
        reply.one_way[0] = nanos_between(left, answer->received_at);
        reply.one_way[1] = nanos_between(reply.one_way[0], reply.rtt);
        reply.has_one_way = !stepped && answer->received_at != 0;
    }
    round_trips_add(&pinger->trips, (size_t)answer->request, reply);
}

static void collect(struct pinger *pinger)
{
    int fd = pinger->fds[0].fd;
    int error = socket_get(fd, SOL_SOCKET, SO_ERROR);
    /* EREMOTEIO stands for a redirect. */
    if (error > 0 && error != EREMOTEIO)
        pinger->obstacle.error = error;
    take_transmit_timestamps(pinger);
    uint8_t bytes[LONGEST_PACKET];
    struct arrival arrival;
    for (int i = 0; i < REPLIES_PER_TURN && receive_datagram(fd, bytes, sizeof bytes, &arrival);
         i++) {
        struct answer answer;
        if (pinger->method->dialect->decode(pinger, bytes, arrival.length, &answer) &&
            answer.request < pinger->trips.sent)
            take_answer(pinger, &answer, &arrival);
    }
}

const struct ping_method ping_sonded = {"sonded", open_udp, send_request, collect,
                                        .dialect =
                                            &(const struct dialect){encode_echo, decode_echo}};
const struct ping_method ping_stamp = {"stamp", open_udp, send_request, collect,
                                       .dialect =
                                           &(const struct dialect){encode_stamp, decode_stamp}};
const struct ping_method ping_icmp = {"icmp", open_icmp, send_request, collect,
                                      .dialect = &(const struct dialect){encode_icmp, decode_icmp}};
