/* Why a host could not be reached, in words that name the cause. */
#pragma once

#include "net/icmp_errors.h"

/* Why packets did not arrive, as far as anyone said. */
struct obstacle {
    int error;              /* an errno, or 0 */
    struct icmp_error icmp; /* its `from` has the family AF_UNSPEC if ICMP said nothing */
};

/* For a TCP connection that ended with `error`; Linux keeps the ICMP error since 5.8. */
struct obstacle obstacle_of_connection(int fd, int error);

/* Sets "cannot reach HOST WHAT: " and the reason. Returns false. */
bool failure_set_obstacle(struct failure *failure, const struct obstacle *obstacle,
                          const char *host, const char *what);

/* Sets the failure for a connection that errno `error` ended. `host` is as the user named it. */
bool failure_set_connect(struct failure *failure, int error, const char *host,
                         const union address *address);

/* The same, with what ICMP said. */
bool failure_set_dial(struct failure *failure, const struct obstacle *obstacle, const char *host,
                      const union address *address);
