#include "server/connection_limits.h"

#include "net/clock.h"

#include <inttypes.h>

/* Connections without a test. One address must be able to open a test's streams together, and all
 * must fit in the 1024 descriptors that a program gets by default. */
enum { IDLE_PER_ADDRESS = 512, IDLE_IN_ALL = 768 };

#define USUAL_TEST_TIME (5 * SECOND)

/* Some of the tests that run or wait. */
struct head_count {
    int64_t tests;
    nanos first_end; /* of those that run, as far as they have announced it */
};

static void count_in(struct head_count *count, const struct test *test)
{
    count->tests++;
    nanos duration = test->demand.duration ? test->demand.duration : USUAL_TEST_TIME;
    if (test->running)
        count->first_end = MIN(count->first_end, test->started_at + duration);
}

static int64_t seconds_to_wait(const struct head_count *count)
{
    nanos left = count->first_end - clock_monotonic();
    return (left > 0 && count->first_end < NEVER ? left + SECOND - 1 : USUAL_TEST_TIME) / SECOND;
}

static bool fail_at_limit(struct failure *failure, enum cause cause, const char *what,
                          const char *option, int64_t limit, const struct head_count *count)
{
    return failure_set(failure, cause, "%s (--%s %" PRId64 "); try again in %" PRId64 " s", what,
                       option, limit, seconds_to_wait(count));
}

bool connection_limits_admits(const struct connection *connection, const struct test *test,
                              bool queues, struct failure *failure)
{
    const struct server *server = connection->server;
    struct head_count all = {0, NEVER}, own = all, in_turn = all;
    const struct connection *each = NULL;
    TAILQ_FOREACH (each, &server->connections, entry) {
        if (!each->test || each == connection)
            continue;
        count_in(&all, each->test);
        if (address_same_host(&each->test->allowance.account, &test->allowance.account))
            count_in(&own, each->test);
        if (each->turn.state == TURN_ACTIVE)
            count_in(&in_turn, each->test);
    }
    const struct server_config *config = server_config(server);
    if (own.tests >= test->allowance.connections)
        return fail_at_limit(failure, CAUSE_LIMIT, "this client has too many tests at once",
                             "max-connections", test->allowance.connections, &own);
    if (all.tests >= config->max_tests)
        return fail_at_limit(failure, CAUSE_BUSY, "it has too many tests at once", "max-tests",
                             config->max_tests, &all);
    return !queues || queue_length_after_join(&server->queue) <= (size_t)config->max_queue ||
           fail_at_limit(failure, CAUSE_QUEUE_FULL, "its queue is full", "max-queue",
                         config->max_queue, &in_turn);
}

struct idle_count {
    size_t connections;
    struct connection *most_overdue;
};

static void count_idle(struct idle_count *count, struct connection *connection)
{
    count->connections++;
    if (!count->most_overdue || connection->deadline < count->most_overdue->deadline)
        count->most_overdue = connection;
}

struct connection *connection_limits_find_surplus(struct server *server,
                                                  const union address *newcomer)
{
    union address subscriber = address_subscriber(newcomer);
    struct idle_count all = {0}, own = {0};
    struct connection *each = NULL;
    TAILQ_FOREACH (each, &server->connections, entry) {
        if (each->test || each->turn.state != TURN_NONE)
            continue;
        count_idle(&all, each);
        union address other = address_subscriber(&each->peer);
        if (address_same_host(&other, &subscriber))
            count_idle(&own, each);
    }
    if (own.connections >= IDLE_PER_ADDRESS)
        return own.most_overdue;
    return all.connections >= IDLE_IN_ALL ? all.most_overdue : NULL;
}
