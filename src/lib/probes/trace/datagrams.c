/* Probes by UDP and by ICMP echo, which all leave from one socket. */
#include "probes/trace/tracer.h"

#include "base/bytes.h"
#include "net/clock.h"
#include "wire/datagram.h"
#include "wire/icmp_echo.h"

#include <errno.h>
#include <sodium.h>

enum { READS_PER_TURN = 64, SEND_TRIES = 4, BRANCH_PORTS = 256 };
enum { ICMP_HEADER_BYTES = 8, ICMP_SEQUENCE_AT = 6 };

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
    /* An ICMP error that waits fails one send. */
    for (int i = 0; i < SEND_TRIES; i++)
        if (sendto(tracer->fd, bytes, length, 0, &target.any, address_length(&target)) >= 0)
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
    tracer->fd = tracer_socket(tracer, SOCK_DGRAM, 0);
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
    struct session *session = tracer->session;
    tracer->fd = tracer_socket(tracer, SOCK_DGRAM,
                               address_is_ipv4(&session->peer) ? IPPROTO_ICMP : IPPROTO_ICMPV6);
    if (tracer->fd >= 0 || errno != EACCES)
        return start_flow(tracer, deadline);
    session->failure = (struct failure){0};
    return failure_set(&session->failure, CAUSE_UNSUPPORTED,
                       "%s allows this user no ping sockets; use --tcp PORT, or add the user's "
                       "group to the sysctl net.ipv4.ping_group_range",
                       session->local_name);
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
    transmit(tracer, ttl, bytes, ICMP_HEADER_BYTES + MAX(tracer->length, DATAGRAM_HEADER_BYTES), 0);
}

static nanos collect_icmp(struct tracer *tracer)
{
    uint8_t bytes[ICMP_ECHO_BYTES];
    struct icmp_error error;
    for (int i = 0; i < READS_PER_TURN && icmp_errors_next(tracer->fd, bytes, sizeof bytes, &error);
         i++) {
        bool is_foreign = error.quoted == sizeof bytes &&
                          get_big_endian(bytes + ICMP_HEADER_BYTES, 8) != tracer->token;
        if (error.quoted >= ICMP_HEADER_BYTES && !is_foreign)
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
