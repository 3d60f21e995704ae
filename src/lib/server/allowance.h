/* What one test may take: the server's limits as they apply to its client, held first against what
 * it announces and then against what it moves. */
#pragma once

#include "server/config.h"
#include "server/quota.h"

struct allowance {
    struct test_limits limits;
    int64_t connections;
    bool is_unauthenticated;
    union address account; /* whom it counts against: the client, or its /64 if unauthenticated */
    struct quota *quota;

    nanos started_at;
    int64_t moved, charged, udp_received; /* bytes */
};

struct allowance allowance_for(const struct options *config, struct quota *quota,
                               const union address *client, bool is_unauthenticated);

/* Whether such a test could ever run; if not, the name of the limit. */
bool limits_admit(const struct test_limits *limits, const struct demand *demand,
                  struct failure *failure);

/* Both fail with the name of the limit, and say when to try again. */
bool allowance_admits(const struct allowance *allowance, const struct demand *demand, nanos now,
                      struct failure *failure);
bool allowance_spend(struct allowance *allowance, enum traffic traffic, int64_t bytes, nanos now,
                     struct failure *failure);

/* Charges the rest, once the test has ended. */
void allowance_settle(struct allowance *allowance, nanos now);
