#include "net/obstacle.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct obstacle obstacle_of_connection(int fd, int error)
{
    struct obstacle obstacle = {.error = error};
    icmp_errors_next(fd, NULL, 0, &obstacle.icmp);
    return obstacle;
}

bool failure_set_obstacle(struct failure *failure, const struct obstacle *obstacle,
                          const char *host, const char *what)
{
    static const char *const verdicts[] = {
        [ICMP_KIND_TOO_BIG] = "says that the packets are too big",
        [ICMP_KIND_EXPIRED] = "says \"time exceeded\"; the route loops, or is too long",
        [ICMP_KIND_PORT_CLOSED] = "says \"port unreachable\"; a firewall there rejects it",
        [ICMP_KIND_PROHIBITED] =
            "says \"administratively prohibited\"; a firewall there rejects it",
        [ICMP_KIND_UNREACHABLE] =
            "says \"unreachable\"; the host is down, or has no route from there",
        [ICMP_KIND_OTHER] = "sent an ICMP error",
    };
    const struct icmp_error *icmp = &obstacle->icmp;
    if (icmp->from.any.sa_family != AF_UNSPEC)
        return failure_set(failure, CAUSE_NO_ROUTE, "cannot reach %s %s: %s %s", host, what,
                           address_text(&icmp->from).text, verdicts[icmp->kind]);
    bool is_prohibited = obstacle->error == EACCES || obstacle->error == EPERM;
    return failure_set(failure, CAUSE_NO_ROUTE, "cannot reach %s %s: %s", host, what,
                       is_prohibited ? "a firewall rule or a route prohibits it"
                                     : strerror(obstacle->error));
}

bool failure_set_dial(struct failure *failure, const struct obstacle *obstacle, const char *host,
                      const union address *address)
{
    int error = obstacle->error;
    int port = address_port(address);
    if (error == ECONNREFUSED)
        return failure_set(failure, CAUSE_CONNECTION_REFUSED,
                           "%s refused the connection to TCP port %d; is the server running there?",
                           host, port);
    if (error == ETIMEDOUT)
        return failure_set(failure, CAUSE_NO_ANSWER,
                           "no answer from %s on TCP port %d; the host is down, or a firewall "
                           "drops that port",
                           host, port);
    if (error == EINVAL && address_lacks_zone(address))
        return failure_set(failure, CAUSE_NO_ROUTE, "cannot reach %s: " ZONE_ADVICE, host);
    char what[24];
    snprintf(what, sizeof what, "on port %d", port);
    return failure_set_obstacle(failure, obstacle, host, what);
}

bool failure_set_connect(struct failure *failure, int error, const char *host,
                         const union address *address)
{
    return failure_set_dial(failure, &(struct obstacle){.error = error}, host, address);
}
