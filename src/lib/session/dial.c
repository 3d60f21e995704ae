#include "session/dial.h"

#include "net/clock.h"
#include "net/obstacle.h"
#include "net/tcp_info.h"
#include "net/thread.h"
#include "session/control.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

/* What every IPv4 path must carry. Each end keeps to the lower of the two offers. */
enum { CONTROL_MSS = 536 };

static int wanted_family(const struct session *session)
{
    if (session->settings->ipv4 || session->settings->ipv6)
        return session->settings->ipv4 ? AF_INET : AF_INET6;
    return session->origin.address.any.sa_family;
}

static bool look_up(struct session *session, struct addresses *addresses)
{
    int family = wanted_family(session);
    struct lookup *lookup = lookup_start(session->peer_name, family);
    if (!lookup)
        return failure_set_errno(&session->failure, "cannot look up %s", session->peer_name);
    struct pollfd fd = {.fd = lookup_fd(lookup), .events = POLLIN};
    enum wake wake = session_poll(session, &fd, 1, clock_monotonic() + session->settings->silence);
    const char *problem =
        wake == WAKE_READY ? lookup_answer(lookup, addresses) : "the name service does not answer";
    lookup_release(lookup);
    const char *kind = family == AF_UNSPEC ? "" : family == AF_INET ? "IPv4 " : "IPv6 ";
    return !problem ||
           failure_set(&session->failure, CAUSE_UNKNOWN_HOST, "cannot find an %saddress for %s: %s",
                       kind, session->peer_name, problem);
}

static bool check_families(struct session *session, const union address *target)
{
    int family = target->any.sa_family;
    int wanted = wanted_family(session);
    int from = session->origin.address.any.sa_family;
    if ((wanted == AF_UNSPEC || wanted == family) && (from == AF_UNSPEC || from == family))
        return true;
    return failure_set(&session->failure, CAUSE_USAGE,
                       "%s is an IPv%d address, but -4, -6 or --bind asks for the other kind",
                       address_text(target).text, family == AF_INET ? 4 : 6);
}

bool session_resolve(struct session *session, int default_port, struct addresses *addresses,
                     json_t *record)
{
    const struct settings *settings = session->settings;
    int port = settings->port ? (int)settings->port : default_port;
    if (!settings->target ||
        !split_host_port(settings->target, session->peer_name, sizeof session->peer_name, &port))
        return failure_set(&session->failure, CAUSE_USAGE, "name the HOST to measure");
    record_set_text(record, KEY_TARGET, session->peer_name);

    addresses->count = 1;
    if (!address_parse(session->peer_name, &addresses->list[0]) && !look_up(session, addresses))
        return false;
    for (size_t i = 0; i < addresses->count; i++)
        address_set_port(&addresses->list[i], port);
    return check_families(session, &addresses->list[0]);
}

/* Returns 0 or an errno. */
static int await_connection(struct session *session, int fd, nanos deadline)
{
    if (connect(fd, &session->peer.any, address_length(&session->peer)) && errno != EINPROGRESS)
        return errno;
    struct pollfd watched = {.fd = fd, .events = POLLOUT};
    if (session_poll(session, &watched, 1, deadline) != WAKE_READY)
        return ETIMEDOUT;
    return socket_get(fd, SOL_SOCKET, SO_ERROR);
}

/* Without `dialing` it makes a control connection. */
static int try_peer(struct session *session, const struct dialing *dialing, nanos deadline,
                    struct failure *failure)
{
    int fd = socket_open(&session->peer, dialing ? dialing->type : SOCK_STREAM, 0, &session->origin,
                         failure);
    if (fd < 0)
        return -1;
    if (!dialing) {
        socket_set(fd, IPPROTO_TCP, TCP_MAXSEG, CONTROL_MSS);
    } else if (!dialing->prepare(session, fd, dialing->index, dialing->context)) {
        close_fd(&fd);
        return -1;
    }
    icmp_errors_ask(fd);
    int error = await_connection(session, fd, deadline);
    const struct obstacle obstacle =
        error ? obstacle_of_connection(fd, error) : (struct obstacle){0};
    icmp_errors_stop(fd);
    if (error) {
        failure_set_dial(failure, &obstacle, session->peer_name, &session->peer);
        close_fd(&fd);
    }
    return fd;
}

int session_dial_stream(struct session *session, int default_port, const struct dialing *dialing,
                        json_t *record)
{
    struct addresses addresses = {.count = 0};
    if (!session_resolve(session, default_port, &addresses, record))
        return -1;
    nanos give_up = clock_monotonic() + session->settings->silence;
    struct failure reason = {0};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < addresses.count && !has_failed(&session->failure); i++) {
        /* That this host lacks one family says less than what happened with the other. */
        if (reason.cause == CAUSE_LOCAL || reason.cause == CAUSE_NO_ROUTE)
            reason = (struct failure){0};
        session->peer = addresses.list[i];
        nanos now = clock_monotonic();
        fd = try_peer(session, dialing, now + (give_up - now) / (nanos)(addresses.count - i),
                      &reason);
    }
    if (fd < 0) {
        failure_pass(&session->failure, &reason);
        return -1;
    }
    socket_local_address(fd, &session->local);
    session->rtt = socket_rtt(fd);
    record_set_addresses(record, &session->local, &session->peer);
    return fd;
}

struct control *session_dial(struct session *session, int default_port, json_t *record)
{
    int fd = session_dial_stream(session, default_port, NULL, record);
    struct control *control = fd < 0 ? NULL : malloc(sizeof *control);
    if (control)
        control_init(control, fd, true);
    else if (fd >= 0) {
        close_fd(&fd);
        failure_set_errno(&session->failure, "cannot connect");
    }
    return control;
}

int session_dial_again(struct session *session, const struct dialing *dialing)
{
    return try_peer(session, dialing, clock_monotonic() + session->settings->silence,
                    &session->failure);
}

void session_take_tcp_rtt(struct session *session, int fd, json_t *record)
{
    struct tcp_reading reading;
    if (tcp_read(fd, &reading) && reading.min_rtt > 0)
        session->rtt = reading.min_rtt;
    if (session->rtt > 0)
        record_set(record, METRIC_IDLE_RTT_MIN_S, nanos_to_seconds(session->rtt));
}

void record_set_addresses(json_t *record, const union address *source, const union address *target)
{
    record_set_text(record, KEY_FAMILY, address_is_ipv4(target) ? "ipv4" : "ipv6");
    record_set_text(record, KEY_SOURCE_ADDRESS, address_text(source).text);
    record_set_text(record, KEY_TARGET_ADDRESS, address_text(target).text);
}
