#include "probes/trace/estimate/search.h"

#include "base/debug.h"
#include "base/macros.h"
#include "probes/trace/estimate/repeats.h"

#include <math.h>
#include <string.h>

enum {
    /* Hops that a batch adds. Those past the target use up its ration of answers, six at a time. */
    STRIDE = 4,
    BATCH_QUERIES = 3,
    TERSE_QUERIES = 10, /* each may take a second */
    /* No route is this long, so a probe that expires here has gone in circles. Each test goes one
     * hop further, since some of a loop's routers may be silent. */
    LOOP_TEST_HOP = 99,
    LOOP_TESTS = 8,
    /* Hops of one router that prove a loop where the tests' answers cannot be matched. */
    LOOP_REPEATS = 6,
};

#define GAP MILLISECOND
#define SHORTEST_WAIT (150 * MILLISECOND)
#define LONGEST_MARGIN (500 * MILLISECOND)
/* Enough for the slowest answer, and for a router to earn the right to send another. */
#define REST (1050 * MILLISECOND)
/* The next link may be far slower than those before it: two satellite hops take 1.2 s. */
#define PATIENCE (1600 * MILLISECOND)
#define PATIENCE_FOR_ANY_ANSWER (5 * SECOND)
/* The chance of overlooking one of a hop's equally used branches. */
#define BRANCH_RISK 0.01

void route_search_init(struct route_search *search, const struct route_plan *plan, nanos now)
{
    search->plan = *plan;
    search->due = now;
}

nanos route_search_wait(const struct route_search *search)
{
    return MAX(SHORTEST_WAIT, search->slowest + MIN(search->slowest, LONGEST_MARGIN));
}

static size_t batch_queries(const struct route_search *search)
{
    return MIN(search->plan.queries, BATCH_QUERIES);
}

static bool may_try(const struct route_hop *hop, size_t queries)
{
    return hop->sent < queries + ROUTE_SPARE_TRIES;
}

static void plan(struct route_search *search, size_t hop)
{
    if (search->planned < ROUTE_MOST_PROBES)
        search->probes[search->planned++] = (struct route_probe){.hop = (uint8_t)hop};
}

static bool has_plan(const struct route_search *search)
{
    return search->planned > search->sent;
}

static bool plan_alone(struct route_search *search)
{
    size_t queries = MIN(search->plan.queries, TERSE_QUERIES);
    for (size_t i = 0; i < search->horizon; i++) {
        struct route_hop *hop = &search->hops[i];
        bool wanted = hop->terse ? hop->sent < queries : hop->suspect && search->unclaimed > 0;
        hop->suspect = false;
        if (wanted && may_try(hop, queries)) {
            plan(search, i);
            return has_plan(search);
        }
    }
    search->unclaimed = 0;
    return false;
}

/* They go first, while the loop's routers have answers left. */
static void plan_loop_tests(struct route_search *search)
{
    if (search->end != ROUTE_OPEN || search->loops ||
        route_first_repeat(search, 0) == search->length)
        return;
    for (int i = 0; i < 2 && search->loop_tests < LOOP_TESTS; i++)
        plan(search, LOOP_TEST_HOP + search->loop_tests++);
}

/* Until when probes that went past the target may still give it the answers that it lacks. */
static nanos overshoot_due(const struct route_search *search)
{
    if (search->end != ROUTE_REACHED || search->hops[search->length - 1].terse ||
        search->hops[search->length - 1].sent >= batch_queries(search))
        return 0;
    for (size_t i = search->sent; i-- > 0;)
        if (!search->probes[i].answered && search->probes[i].hop >= search->length)
            return search->probes[i].sent_at + route_search_wait(search);
    return 0;
}

/* Hops past the last answer get one probe, since they may all be the target. */
static bool plan_batch(struct route_search *search, nanos now)
{
    if (search->end == ROUTE_OPEN) {
        size_t farthest = MIN(search->plan.max_hops, search->length + search->plan.max_silent);
        search->horizon = MIN(search->horizon + STRIDE, farthest);
    }
    if (search->loop_tests < LOOP_TESTS / 2)
        plan_loop_tests(search);
    size_t hops = search->horizon - (now < overshoot_due(search));
    for (size_t i = 0; i < hops; i++)
        if (search->hops[i].sent < (i < search->length ? batch_queries(search) : 1))
            plan(search, i);
    return has_plan(search);
}

/* The stopping rule of the multipath detection algorithm (Veitch et al., INFOCOM 2009). */
static size_t answers_for_branches(const struct route_search *search, const struct route_hop *hop)
{
    if (!search->plan.branches || !hop->forwards || hop->terse)
        return 0;
    double seen = hop->branch_count;
    return (size_t)ceil(log(BRANCH_RISK / (seen + 1)) / log(seen / (seen + 1)));
}

static bool plan_steady(struct route_search *search)
{
    for (size_t i = 0; i < search->length; i++) {
        const struct route_hop *hop = &search->hops[i];
        if (hop->received > 0 && !hop->terse &&
            hop->sent < MAX(search->plan.queries, answers_for_branches(search, hop)))
            plan(search, i);
    }
    size_t first = 0;
    if (has_plan(search))
        search->pace = search->plan.gap * (nanos)route_most_repeats(search, &first);
    return has_plan(search);
}

/* A hop that only ran out of its ration would look like a change of route. */
static bool plan_last_try(struct route_search *search)
{
    if (search->had_last_try)
        return false;
    plan_loop_tests(search);
    for (size_t i = 0; i < search->horizon; i++)
        if (search->hops[i].received == 0 && may_try(&search->hops[i], batch_queries(search)))
            plan(search, i);
    return has_plan(search);
}

static bool plan_branch_retries(struct route_search *search)
{
    for (size_t i = 0; i < search->length; i++) {
        size_t wanted = answers_for_branches(search, &search->hops[i]);
        if (search->hops[i].received < wanted && search->hops[i].sent < 2 * wanted)
            plan(search, i);
    }
    return has_plan(search);
}

/* The route stops at this hop, so the probes that went further are not needed. */
static void end_at(struct route_search *search, size_t hop, enum route_end end)
{
    search->end = end;
    search->length = search->horizon = hop + 1;
    while (has_plan(search) && search->probes[search->planned - 1].hop > hop)
        search->planned--;
}

/* Repeats before the loop's own router are of other kinds. */
static void end_at_loop(struct route_search *search, size_t hop_in_loop)
{
    size_t repeat = route_first_repeat(search, hop_in_loop);
    if (search->end == ROUTE_OPEN && repeat < search->length)
        end_at(search, repeat, ROUTE_LOOP);
}

static void finish(struct route_search *search)
{
    search->done = true;
    size_t first = 0;
    bool is_endless = search->length == search->plan.max_hops;
    if (is_endless && route_most_repeats(search, &first) >= LOOP_REPEATS)
        end_at_loop(search, first);
    if (search->end == ROUTE_OPEN)
        search->end = is_endless ? ROUTE_MAX_HOPS : ROUTE_SILENT;
    DEBUG_DECISION("trace: the route ends at hop %zu, after %zu probes of up to %zu hops",
                   search->length, search->sent, search->horizon);
}

/* When the last answer that matters is overdue. */
static nanos settled_at(const struct route_search *search)
{
    nanos patience =
        MAX(search->length ? PATIENCE : PATIENCE_FOR_ANY_ANSWER, search->plan.patience);
    nanos settled = overshoot_due(search);
    for (size_t i = 0; i < search->sent; i++) {
        const struct route_probe *probe = &search->probes[i];
        if (probe->answered || probe->hop >= search->horizon || search->hops[probe->hop].terse)
            continue;
        settled = MAX(settled, probe->sent_at + route_search_wait(search));
        if (probe->hop == search->length && probe->attempt == 0)
            settled = MAX(settled, probe->sent_at + patience);
    }
    return settled;
}

/* Drops the plan if it is too early, since a late answer may change it. */
static bool idle_until(struct route_search *search, nanos time, nanos now)
{
    search->idle = now < time;
    if (!search->idle)
        return false;
    for (; has_plan(search); search->planned--)
        search->loop_tests -= search->probes[search->planned - 1].hop >= LOOP_TEST_HOP;
    search->due = time;
    return true;
}

static void plan_round(struct route_search *search, nanos now)
{
    if (search->awaited > 0)
        search->quiet_at = search->probes[search->sent - 1].sent_at + REST;
    search->round_start = search->sent;
    search->awaited = 0;
    search->pace = 0;
    search->idle = false;
    search->alone = plan_alone(search);
    if (search->alone)
        search->due = MAX(search->due, search->quiet_at);
    else if (plan_batch(search, now))
        DEBUG_STEP("trace: answers reach hop %zu; next: %zu probes of up to %zu hops",
                   search->length, search->planned - search->sent, search->horizon);
    else if (plan_last_try(search))
        search->had_last_try = !idle_until(search, search->quiet_at, now);
    else if (plan_steady(search) || idle_until(search, settled_at(search), now))
        return;
    else if (plan_branch_retries(search))
        idle_until(search, search->quiet_at, now);
    else
        finish(search);
}

int route_search_next(struct route_search *search, nanos now)
{
    if (!search->done && now >= search->due && !has_plan(search))
        plan_round(search, now);
    if (search->done || now < search->due)
        return 0;
    struct route_probe *probe = &search->probes[search->sent++];
    probe->sent_at = now;
    if (probe->hop < ROUTE_MOST_HOPS)
        probe->attempt = (uint16_t)search->hops[probe->hop].sent++;
    search->awaited++;
    if (has_plan(search))
        search->due = now + GAP;
    else if (search->pace)
        search->due = MAX(now + GAP, search->probes[search->round_start].sent_at + search->pace);
    else
        search->due = now + MAX(search->alone ? REST : 0, route_search_wait(search));
    return probe->hop + 1;
}

static void count_off(struct route_search *search, nanos now)
{
    search->awaited -= search->awaited > 0;
    if (search->awaited == 0 && !has_plan(search) && !search->pace)
        search->due = now;
}

static void add_answer(struct route_search *search, size_t index, struct in6_addr from, nanos rtt)
{
    struct route_hop *hop = &search->hops[index];
    /* Hops may have come into view that had no last try. */
    search->had_last_try &= index < search->length;
    size_t i = 0;
    while (i < hop->branch_count && !IN6_ARE_ADDR_EQUAL(&hop->branches[i].address, &from))
        i++;
    if (i == hop->branch_count && i < ROUTE_MOST_BRANCHES)
        hop->branches[hop->branch_count++] = (struct route_branch){from, 0, rtt};
    if (i < ROUTE_MOST_BRANCHES) {
        hop->branches[i].received++;
        hop->branches[i].least_rtt = MIN(hop->branches[i].least_rtt, rtt);
    }
    hop->rtts_s[hop->received++] = nanos_to_seconds(rtt);
    hop->suspect = false;
    search->length = MAX(search->length, index + 1);
    search->slowest = MAX(search->slowest, rtt);
}

/* One branch ends at the last hop, and another goes on. */
static void reopen(struct route_search *search)
{
    search->end = ROUTE_OPEN;
    search->had_last_try = false;
    for (size_t i = 0; i < search->sent; i++)
        search->probes[i].answered |= search->probes[i].hop >= search->horizon;
    for (size_t i = search->horizon; i < search->plan.max_hops; i++)
        memset(&search->hops[i], 0, offsetof(struct route_hop, rtts_s));
}

static void note_answer(struct route_search *search, size_t index, struct in6_addr from,
                        enum route_end end, nanos rtt)
{
    struct route_hop *hop = &search->hops[index];
    add_answer(search, index, from, rtt);
    hop->forwards |= end == ROUTE_OPEN;
    bool goes_on = search->plan.branches && hop->forwards;
    if (end != ROUTE_OPEN && !goes_on)
        end_at(search, index, end);
    else if (goes_on && search->end == ROUTE_REACHED && index + 1 == search->length)
        reopen(search);
}

/* It cost the target one of its ration of answers, so it stands for one of the target's probes. */
static void note_overshoot(struct route_search *search, struct in6_addr from, nanos rtt)
{
    struct route_hop *target = &search->hops[search->length - 1];
    if (target->sent < batch_queries(search)) {
        target->sent++;
        add_answer(search, search->length - 1, from, rtt);
    }
}

static void note_unclaimed(struct route_search *search, nanos now)
{
    search->unclaimed++;
    for (size_t i = 0; i < search->horizon; i++)
        search->hops[i].suspect = search->hops[i].received == 0;
    if (!search->alone)
        count_off(search, now);
}

void route_search_answer(struct route_search *search, uint64_t number, struct in6_addr from,
                         enum route_end end, nanos arrived_at)
{
    bool unquoted = number == ROUTE_UNQUOTED;
    if (unquoted && (!search->alone || has_plan(search))) {
        note_unclaimed(search, arrived_at);
        return;
    }
    number = unquoted ? search->sent - 1 : number;
    if (search->done || number >= search->sent || search->probes[number].answered)
        return;
    struct route_probe *probe = &search->probes[number];
    nanos rtt = MAX(arrived_at - probe->sent_at, 0);
    probe->answered = true;
    if (unquoted && !search->hops[probe->hop].terse) {
        struct route_hop *hop = &search->hops[probe->hop];
        search->unclaimed -= search->unclaimed > 0;
        hop->terse = true;
        hop->untold = hop->sent - hop->received - 1;
    }
    if (probe->hop < search->horizon) {
        note_answer(search, probe->hop, from, end, rtt);
    } else if (end == ROUTE_REACHED && search->end == ROUTE_REACHED) {
        note_overshoot(search, from, rtt);
    } else if (end == ROUTE_OPEN && probe->hop >= LOOP_TEST_HOP) {
        DEBUG_DECISION("trace: a probe expired after %d hops, so the route loops", probe->hop + 1);
        search->loops = true;
        search->looping = from;
    }
    if (search->loops)
        end_at_loop(search, route_first_hop_of(search, &search->looping));
    /* The rest of a late batch is about to arrive too. */
    if (search->idle)
        search->due = MIN(search->due, arrived_at + 2 * GAP * STRIDE);
    else if (number >= search->round_start)
        count_off(search, arrived_at);
}

void route_search_stop(struct route_search *search, nanos now)
{
    if (search->end == ROUTE_OPEN)
        search->end = ROUTE_OUT_OF_TIME;
    nanos since = now - route_search_wait(search);
    for (size_t i = search->sent; i-- > 0 && search->probes[i].sent_at > since;) {
        const struct route_probe *probe = &search->probes[i];
        if (!probe->answered && probe->hop < search->length && !search->hops[probe->hop].terse)
            search->hops[probe->hop].untold++;
    }
    search->done = true;
}
