/* The route search on loops, branches, long round trips and many probes. */
#include "base/macros.h"
#include "base/random.h"
#include "probes/trace/estimate/ration.h"
#include "support/suite.h"

#include <ctype.h>
#include <string.h>

/* A way has a letter for the router that answers at each hop. A capital rations as Linux does, * is
 * silent, z is the target, and past the end the last `cycle` hops repeat. */
struct network {
    const char *ways[4];
    size_t cycle;
    nanos rtt;
    double loss;
    nanos ration_gap; /* of capitals, if not a second */
    bool per_packet;
};

enum { MOST_IN_FLIGHT = 512, MOST_A_SECOND = 100 };

static struct route_search search;
static struct {
    nanos now, credit_at[128], recent[128][MOST_A_SECOND];
    size_t probed[128], in_flight;
    struct flight {
        nanos at;
        size_t number;
        unsigned char router;
    } flights[MOST_IN_FLIGHT];
    struct random random;
} run;

static void carry(const struct network *network, size_t ttl)
{
    size_t ways = 0;
    while (ways < COUNT_OF(network->ways) && network->ways[ways])
        ways++;
    struct random flow = {search.plan.branches ? search.probes[search.sent - 1].attempt : 0};
    const char *way =
        network->ways[random_next(network->per_packet ? &run.random : &flow) % MAX(ways, 1)];
    while (ttl > strlen(way))
        ttl -= MAX(network->cycle, 1);
    unsigned char router = (unsigned char)way[ttl - 1];
    if (router == '*' || random_uniform(&run.random) < network->loss)
        return;
    nanos *oldest = &run.recent[router][run.probed[router] % MOST_A_SECOND];
    if (run.probed[router]++ >= MOST_A_SECOND && run.now - *oldest < SECOND)
        ck_abort_msg("%c got over %d probes in a second", router, MOST_A_SECOND);
    *oldest = run.now;
    nanos gap = network->ration_gap ? network->ration_gap : SECOND;
    nanos credit_at = MAX(run.credit_at[router], run.now - 6 * gap) + gap;
    if (isupper(router) && credit_at > run.now)
        return;
    run.credit_at[router] = credit_at;
    run.flights[run.in_flight++] = (struct flight){run.now + network->rtt, search.sent - 1, router};
}

/* Returns how long the search took. */
static nanos simulate(const struct network *network, struct route_plan plan, uint64_t seed,
                      nanos limit)
{
    const nanos start = 10 * SECOND;
    memset(&search, 0, sizeof search);
    memset(&run, 0, sizeof run);
    run.random = (struct random){seed};
    plan.max_hops = 30;
    plan.max_silent = MAX(plan.max_silent, 8);
    plan.queries = MAX(plan.queries, 3);
    plan.gap = 15 * MILLISECOND;
    route_search_init(&search, &plan, start);
    while (!search.done) {
        struct flight next = run.flights[0];
        run.now = MIN(run.in_flight ? MIN(search.due, next.at) : search.due, start + limit);
        if (run.now == start + limit)
            break;
        if (run.in_flight && next.at == run.now) {
            memmove(run.flights, run.flights + 1, --run.in_flight * sizeof next);
            route_search_answer(&search, next.number, (struct in6_addr){.s6_addr = {next.router}},
                                tolower(next.router) == 'z' ? ROUTE_REACHED : ROUTE_OPEN, run.now);
        }
        for (int ttl = 0; (ttl = route_search_next(&search, run.now));)
            carry(network, (size_t)ttl);
    }
    route_search_stop(&search, run.now);
    return run.now - start;
}

static const struct route_plan usual = {0};

static unsigned lost_at(size_t hop)
{
    return search.hops[hop].sent - search.hops[hop].untold - search.hops[hop].received;
}

static const struct {
    const char *way;
    size_t cycle, hop;
} loops[] = {
    {"abcd", 2, 5}, {"ABCD", 2, 5},   {"AB", 2, 3},     {"abc", 1, 4},
    {"ABC*", 2, 5}, {"ABCDEF", 4, 7}, {"abbcde", 2, 7}, {"ABCDEFGHIJKLMN", 2, 15},
    {"AB*D", 2, 6},
};

START_TEST(a_loop_is_named_within_the_time_of_a_check)
{
    struct network network = {{loops[_i].way}, loops[_i].cycle, .rtt = 30 * MILLISECOND};
    simulate(&network, usual, 1, 1200 * MILLISECOND + 8 * network.rtt);
    ck_assert_int_eq(search.end, ROUTE_LOOP);
    ck_assert_uint_eq(search.length, loops[_i].hop);
}

static const struct network repeats[] = {
    {.ways = {"abbcz"}},
    {.ways = {"abbbc*"}},
    {.ways = {"abcdez", "abxycdez"}, .per_packet = true},
    {.ways = {"abcde*", "abxycde*", "abtuvwcde*"}, .per_packet = true},
};

START_TEST(other_repeats_are_no_loop)
{
    struct network network = repeats[_i];
    network.rtt = 10 * MILLISECOND;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        simulate(&network, usual, seed, 15 * SECOND);
        ck_assert_msg(search.end == ROUTE_REACHED || search.end == ROUTE_SILENT, "seed %d: end %d",
                      (int)seed, search.end);
    }
}

START_TEST(a_long_round_trip_loses_nothing)
{
    static const char *const ways[] = {"Z", "AZ", "ABZ", "ABCDEFZ"};
    for (nanos rtt = 100 * MILLISECOND; rtt <= 3 * SECOND; rtt += 100 * MILLISECOND) {
        simulate(&(struct network){{ways[_i]}, .rtt = rtt}, usual, 1, 15 * SECOND);
        ck_assert_int_eq(search.end, ROUTE_REACHED);
        ck_assert_uint_eq(search.length, strlen(ways[_i]));
        for (size_t i = 0; i < search.length; i++)
            ck_assert_msg(search.hops[i].received >= 3 && lost_at(i) == 0,
                          "%d ms: hop %zu answered %u of %u", (int)(rtt / MILLISECOND), i + 1,
                          search.hops[i].received, search.hops[i].sent);
    }
}

START_TEST(probes_under_way_at_the_deadline_are_not_lost)
{
    simulate(&(struct network){{"abz"}, .rtt = 400 * MILLISECOND},
             (struct route_plan){.queries = 1000}, 1, 3 * SECOND);
    ck_assert_uint_gt(search.hops[0].untold, 0);
    ck_assert_uint_eq(lost_at(0) + lost_at(1) + lost_at(2), 0);
}

START_TEST(a_longer_silence_can_be_crossed)
{
    struct network network = {{"a**********bz"}, .rtt = MILLISECOND};
    simulate(&network, usual, 1, 15 * SECOND);
    ck_assert_int_eq(search.end, ROUTE_SILENT);
    simulate(&network, (struct route_plan){.max_silent = 11}, 1, 15 * SECOND);
    ck_assert_uint_eq(search.length, 13);
}

START_TEST(many_probes_keep_their_pace_past_a_ration)
{
    struct network network = {{"aBcccz"}, .rtt = 30 * MILLISECOND};
    network.ration_gap = (nanos[]){SECOND, 500 * MILLISECOND, 100 * MILLISECOND}[_i];
    nanos taken = simulate(&network, (struct route_plan){.queries = 300}, 1, 60 * SECOND);
    ck_assert_int_lt(taken, 15 * SECOND);
    for (size_t i = 0; i < 6; i++) {
        ck_assert_uint_eq(search.hops[i].sent, 300);
        ck_assert_int_eq(ration_fits_answers(&search, i), i == 1);
    }
}

START_TEST(random_loss_is_no_ration)
{
    struct network network = {{"az"}, .rtt = MILLISECOND, .loss = (double[]){0.02, 0.2, 0.6}[_i]};
    for (uint64_t seed = 1; seed <= 50; seed++) {
        simulate(&network, (struct route_plan){.queries = 300}, seed, 60 * SECOND);
        ck_assert_msg(!ration_fits_answers(&search, 0), "seed %d", (int)seed);
    }
}

START_TEST(only_a_clearly_better_hop_refutes_loss)
{
    ck_assert(loss_is_refuted((struct hop_count){300, 5}, (struct hop_count){300, 0}));
    ck_assert(loss_is_refuted((struct hop_count){300, 150}, (struct hop_count){300, 6}));
    ck_assert(!loss_is_refuted((struct hop_count){300, 9}, (struct hop_count){300, 3}));
    ck_assert(!loss_is_refuted((struct hop_count){300, 9}, (struct hop_count){3, 0}));
}

START_TEST(finds_branches_of_unequal_length)
{
    struct network network = {{"abez", "acez", "adxez"}, .rtt = 10 * MILLISECOND};
    simulate(&network, (struct route_plan){.branches = true}, 1, 15 * SECOND);
    ck_assert_int_eq(search.end, ROUTE_REACHED);
    ck_assert_uint_eq(search.length, 5);
    static const unsigned expected[] = {1, 3, 2, 2, 1};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_uint_eq(search.hops[i].branch_count, expected[i]);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_loop_is_named_within_the_time_of_a_check, 0, COUNT_OF(loops));
    tcase_add_loop_test(tests, other_repeats_are_no_loop, 0, COUNT_OF(repeats));
    tcase_add_loop_test(tests, a_long_round_trip_loses_nothing, 0, 4);
    tcase_add_test(tests, probes_under_way_at_the_deadline_are_not_lost);
    tcase_add_test(tests, a_longer_silence_can_be_crossed);
    tcase_add_loop_test(tests, many_probes_keep_their_pace_past_a_ration, 0, 3);
    tcase_add_loop_test(tests, random_loss_is_no_ration, 0, 3);
    tcase_add_test(tests, only_a_clearly_better_hop_refutes_loss);
    tcase_add_test(tests, finds_branches_of_unequal_length);
}
