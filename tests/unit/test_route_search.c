#include "base/macros.h"
#include "base/random.h"
#include "probes/trace/estimate/search.h"
#include "support/suite.h"

#include <string.h>

/* A letter for each hop, the target last: q quotes the probe, t is terse, and * is silent. */
struct trial {
    const char *hops;
    nanos rtt_per_hop;
    double loss;
    int ration; /* answers that each hop has in hand; it earns one a second, up to six */
};

struct simulation {
    const struct trial *trial;
    struct route_search search;
    struct random random;
    nanos now, answer_at[ROUTE_MOST_PROBES], credit_at[ROUTE_MOST_HOPS];
    size_t answered_by[ROUTE_MOST_PROBES];
};

static const struct route_plan usual = {
    .max_hops = 30, .max_silent = 8, .queries = 3, .gap = 20 * MILLISECOND};

static void carry(struct simulation *run, size_t ttl)
{
    size_t hop = MIN(ttl, strlen(run->trial->hops)) - 1;
    size_t number = run->search.sent - 1;
    nanos credit_at = MAX(run->credit_at[hop], run->now - 6 * SECOND) + SECOND;
    run->answer_at[number] = NEVER;
    if (run->trial->hops[hop] == '*' || credit_at > run->now ||
        random_uniform(&run->random) < run->trial->loss)
        return;
    run->credit_at[hop] = credit_at;
    run->answered_by[number] = hop;
    run->answer_at[number] = run->now + (nanos)(hop + 1) * run->trial->rtt_per_hop;
}

static void deliver(struct simulation *run, size_t number)
{
    size_t hop = run->answered_by[number];
    const char *kind = &run->trial->hops[hop];
    run->answer_at[number] = NEVER;
    route_search_answer(&run->search, *kind == 't' ? ROUTE_UNQUOTED : number,
                        (struct in6_addr){.s6_addr = {(uint8_t)(hop + 1)}},
                        kind[1] ? ROUTE_OPEN : ROUTE_REACHED, run->now);
}

static void simulate(struct simulation *run, const struct trial *trial, uint64_t seed)
{
    memset(run, 0, sizeof *run);
    run->trial = trial;
    run->random = (struct random){seed};
    for (size_t i = 0; i < ROUTE_MOST_HOPS; i++)
        run->credit_at[i] = -trial->ration * SECOND;
    struct route_search *search = &run->search;
    route_search_init(search, &usual, 0);
    while (!search->done) {
        run->now = search->due;
        for (size_t i = 0; i < search->sent; i++)
            run->now = MIN(run->now, run->answer_at[i]);
        for (size_t i = 0; i < search->sent; i++)
            if (run->answer_at[i] == run->now)
                deliver(run, i);
        for (int ttl = 0; (ttl = route_search_next(search, run->now));)
            carry(run, (size_t)ttl);
    }
}

/* Returns how many hops that can answer were not heard. */
static size_t check_hops(const struct simulation *run)
{
    size_t missed = 0;
    size_t length = strlen(run->trial->hops);
    for (size_t i = 0; i < MIN(run->search.length, length); i++) {
        const struct route_hop *hop = &run->search.hops[i];
        missed += hop->received == 0 && run->trial->hops[i] != '*';
        double rtt = nanos_to_seconds((nanos)(i + 1) * run->trial->rtt_per_hop);
        if (hop->received && (hop->branches[0].address.s6_addr[0] != i + 1 ||
                              hop->branch_count > 1 || hop->rtts_s[0] != rtt))
            ck_abort_msg("%s: hop %zu is wrong", run->trial->hops, i + 1);
    }
    return missed;
}

static const struct {
    struct trial trial;
    size_t length;
    enum route_end end;
    nanos within;
} routes[] = {
    {{"q", MILLISECOND, 0, 6}, 1, ROUTE_REACHED, 10 * MILLISECOND},
    {{"qqqqqqqqqqqqqq", 3 * MILLISECOND, 0, 6}, 14, ROUTE_REACHED, 300 * MILLISECOND},
    {{"qq*q*******qq", 3 * MILLISECOND, 0, 6}, 13, ROUTE_REACHED, 3 * SECOND},
    {{"qqqq*", 3 * MILLISECOND, 0, 6}, 4, ROUTE_SILENT, 3 * SECOND},
    {{"qttqtqttt", 3 * MILLISECOND, 0, 6}, 9, ROUTE_REACHED, 3 * SECOND},
    {{"qt*tq*", 3 * MILLISECOND, 0, 6}, 5, ROUTE_SILENT, 8 * SECOND},
    {{"tttt", 200 * MILLISECOND, 0, 6}, 4, ROUTE_REACHED, 15 * SECOND},
    {{"qqqq", 200 * MILLISECOND, 0, 6}, 4, ROUTE_REACHED, 5 * SECOND},
    {{"qqqqq", MILLISECOND, 0, 0}, 5, ROUTE_REACHED, 5 * SECOND},
    {{"qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq", MILLISECOND, 0, 6}, 30, ROUTE_MAX_HOPS, SECOND},
};

START_TEST(finds_every_hop_that_answers)
{
    static struct simulation run;
    simulate(&run, &routes[_i].trial, 1);
    ck_assert_uint_eq(run.search.length, routes[_i].length);
    ck_assert_int_eq(run.search.end, routes[_i].end);
    ck_assert_uint_eq(check_hops(&run), 0);
    ck_assert_int_le(run.now, routes[_i].within);
}

START_TEST(loss_never_puts_a_router_at_the_wrong_hop)
{
    static struct simulation run;
    size_t imperfect = 0;
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        struct random random = {~seed};
        char hops[16] = "";
        size_t length = 1 + random_next(&random) % 15;
        for (size_t i = 0; i < length; i++)
            hops[i] = "qqqtt*"[random_next(&random) % (i + 1 < length ? 6 : 5)];
        struct trial trial = {hops, 4 * MILLISECOND, 0.05, 6};
        simulate(&run, &trial, seed);
        imperfect += check_hops(&run) > 0 || run.search.length != length;
    }
    ck_assert_uint_le(imperfect, 10);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, finds_every_hop_that_answers, 0, COUNT_OF(routes));
    tcase_add_test(tests, loss_never_puts_a_router_at_the_wrong_hop);
}
