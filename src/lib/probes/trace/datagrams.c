/* Probes by UDP and by ICMP echo, which all leave from one socket. */
#include "probes/trace/tracer.h"

#include "base/bytes.h"
#include "net/clock.h"
#include "net/obstacle.h"
#include "wire/datagram.h"
#include "wire/icmp_echo.h"

#include <errno.h>
#include <sodium.h>

enum { READS_PER_TURN = 64, BRANCH_PORTS = 256 };
enum { ICMP_HEADER_BYTES = 8, ICMP_IDENTIFIER_AT = 4, ICMP_SEQUENCE_AT = 6 };

_Static_assert(ROUTE_MOST_PROBES <= UINT16_MAX, "an echo's header holds the probe's number");

/* Another trace may have the port for a moment. After `give_up`, any port will do. */
static bool bind_source(struct tracer *tracer, nanos give_up)
{
    struct session *session = tracer->session;
    for (int port = tracer_usual_port(tracer, 0); !tracer_bind(tracer, tracer->fd, port);) {
        if (errno != EADDRINUSE || port == 0)
            return failure_set_errno(&session->failure, "cannot send from %s",
                                     address_text(&session->local).text);
        if (session_poll(session, NULL, 0, clock_monotonic() + 20 * MILLISECOND) == WAKE_OVER)
            return false;
        if (clock_monotonic() >= give_up)
            port = 0;
    }
    return true;
}

static bool start_flow(struct tracer *tracer, nanos deadline)
{
    nanos now = clock_monotonic();
    union address source;
    if (tracer->fd < 0 || !bind_source(tracer, now + (deadline - now) / 3) ||
        !socket_local_address(tracer->fd, &source))
        return false;
    tracer->source_port = address_port(&source);
    randombytes_buf(&tracer->token, sizeof tracer->token);
    if (tracer->length)
        icmp_errors_ignore_path_mtu(tracer->fd);
    return true;
}

static void transmit(struct tracer *tracer, int ttl, const void *bytes, size_t length, int port)
{
    struct session *session = tracer->session;
    union address target = session->peer;
    address_set_port(&target, port);
    socket_set_ip(tracer->fd, IP_TTL, IPV6_UNICAST_HOPS, ttl);
    if (send_to_despite_icmp(tracer->fd, bytes, length, &target))
        return;
    if (errno == EMSGSIZE)
        failure_set(&session->failure, CAUSE_USAGE,
                    "--length %zu does not fit the MTU of the interface towards %s", tracer->length,
                    session->peer_name);
    else if (errno == ENETUNREACH && tracer->search.sent == 1)
        failure_set_connect(&session->failure, errno, session->peer_name, &target);
}

static bool open_udp(struct tracer *tracer, nanos deadline)
{
    tracer->fd = tracer_socket(tracer, SOCK_DGRAM);
    return start_flow(tracer, deadline);
}

static void send_udp(struct tracer *tracer, int ttl)
{
    const struct route_search *search = &tracer->search;
    uint8_t bytes[TRACER_LONGEST_PAYLOAD] = {0};
    datagram_encode(bytes, &(struct datagram){.kind = DATAGRAM_PROBE,
                                              .token = tracer->token,
                                              .sequence = search->sent - 1});
    int flow = search->plan.branches ? search->probes[search->sent - 1].attempt % BRANCH_PORTS : 0;
    transmit(tracer, ttl, bytes, MAX(tracer->length, DATAGRAM_HEADER_BYTES),
             CLOSED_UDP_PORT + flow);
}

static nanos collect_udp(struct tracer *tracer)
{
    uint8_t quote[DATAGRAM_HEADER_BYTES];
    struct icmp_error error;
    for (int i = 0; i < READS_PER_TURN && icmp_errors_next(tracer->fd, quote, sizeof quote, &error);
         i++) {
        struct datagram datagram;
        if (!datagram_decode(quote, error.quoted, &datagram))
            tracer_take_error(tracer, ROUTE_UNQUOTED, &error);
        else if (datagram.token == tracer->token)
            tracer_take_error(tracer, datagram.sequence, &error);
    }
    /* A stray datagram would keep the socket readable. */
    (void)!recv(tracer->fd, quote, sizeof quote, 0);
    return NEVER;
}

const struct trace_method trace_by_udp = {open_udp, send_udp, collect_udp};

static bool open_icmp(struct tracer *tracer, nanos deadline)
{
    tracer->fd = tracer_socket(tracer, SOCK_RAW);
    if (!start_flow(tracer, deadline))
        return false;
    /* A raw socket has no port, so the echo's identifier is ours to choose. */
    if (socket_get(tracer->fd, SOL_SOCKET, SO_TYPE) == SOCK_RAW)
        tracer->source_port = tracer_usual_port(tracer, 0);
    return true;
}

/* Load balancers read an echo's checksum where a port would be, so a further word cancels out what
 * varies. */
static void steady_checksum(uint8_t *bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < ICMP_ECHO_BYTES; i += 2)
        sum += get_big_endian(bytes + i, 2);
    put_big_endian(bytes + ICMP_ECHO_BYTES, 2, UINT16_MAX - sum % UINT16_MAX);
}

static void send_icmp(struct tracer *tracer, int ttl)
{
    uint8_t bytes[ICMP_HEADER_BYTES + TRACER_LONGEST_PAYLOAD] = {0};
    icmp_echo_encode(bytes, address_is_ipv4(&tracer->session->peer),
                     &(struct icmp_echo){tracer->token, tracer->search.sent - 1});
    steady_checksum(bytes);
    size_t length = ICMP_HEADER_BYTES + MAX(tracer->length, DATAGRAM_HEADER_BYTES);
    icmp_echo_seal(bytes, length, (uint16_t)tracer->source_port);
    transmit(tracer, ttl, bytes, length, 0);
}

static nanos collect_icmp(struct tracer *tracer)
{
    uint8_t bytes[ICMP_REPLY_BYTES];
    struct icmp_error error;
    for (int i = 0; i < READS_PER_TURN && icmp_errors_next(tracer->fd, bytes, sizeof bytes, &error);
         i++) {
        bool is_foreign = error.quoted >= ICMP_ECHO_BYTES &&
                          get_big_endian(bytes + ICMP_HEADER_BYTES, 8) != tracer->token;
        if (error.quoted >= ICMP_HEADER_BYTES && !is_foreign &&
            get_big_endian(bytes + ICMP_IDENTIFIER_AT, 2) == (uint64_t)tracer->source_port)
            tracer_take_error(tracer, get_big_endian(bytes + ICMP_SEQUENCE_AT, 2), &error);
    }
    ssize_t length = recv(tracer->fd, bytes, sizeof bytes, 0);
    struct icmp_echo echo;
    if (length > 0 &&
        icmp_echo_decode(bytes, (size_t)length, address_is_ipv4(&tracer->session->peer), &echo) &&
        echo.token == tracer->token)
        tracer_take_reply(tracer, echo.sequence, clock_wall());
    return NEVER;
}

const struct trace_method trace_by_icmp = {open_icmp, send_icmp, collect_icmp};
