/* The limits on how many connections there may be. One that has a test, running or waiting, is
 * never closed for another's sake; all the others can be. */
#pragma once

#include "server/connection_internal.h"

/* Whether the connection may add this test; if not, the limit's name and when to try again. */
bool connection_limits_admits(const struct connection *connection, const struct test *test,
                              bool queues, struct failure *failure);

/* The connection without a test that has to make way for one from `newcomer`, or NULL. */
struct connection *connection_limits_find_surplus(struct server *server,
                                                  const union address *newcomer);
