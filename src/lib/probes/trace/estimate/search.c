#include "probes/trace/estimate/search.h"

#include "base/debug.h"
#include "base/macros.h"

#include <string.h>

enum {
    /* Hops that a batch adds. Those past the target use up its ration of answers, six at a time. */
    STRIDE = 4,
    LONGEST_SILENCE = 8, /* hops */
};

#define GAP MILLISECOND
#define SHORTEST_WAIT (150 * MILLISECOND)
/* Enough for the slowest answer, and for a router to earn the right to send another. */
#define REST (1050 * MILLISECOND)

void route_search_init(struct route_search *search, size_t max_hops, size_t queries, nanos now)
{
    *search = (struct route_search){.max_hops = max_hops, .queries = queries, .due = now};
}

static bool may_try(const struct route_search *search, const struct route_hop *hop)
{
    return hop->sent < search->queries + ROUTE_SPARE_TRIES;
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

static void plan_alone(struct route_search *search)
{
    for (size_t i = 0; i < search->horizon; i++) {
        struct route_hop *hop = &search->hops[i];
        bool wanted =
            hop->terse ? hop->sent < search->queries : hop->suspect && search->unclaimed > 0;
        hop->suspect = false;
        if (wanted && may_try(search, hop)) {
            plan(search, i);
            return;
        }
    }
    search->unclaimed = 0;
}

static void plan_batch(struct route_search *search)
{
    if (search->end == ROUTE_OPEN) {
        size_t farthest = MIN(search->max_hops, search->length + LONGEST_SILENCE);
        search->horizon = MIN(search->horizon + STRIDE, farthest);
    }
    for (size_t i = 0; i < search->horizon; i++)
        if (search->hops[i].sent < search->queries)
            plan(search, i);
}

/* A hop that only ran out of its ration would look like a change of route. */
static void plan_last_try(struct route_search *search)
{
    search->had_last_try = true;
    for (size_t i = 0; i < search->horizon; i++)
        if (search->hops[i].received == 0 && may_try(search, &search->hops[i]))
            plan(search, i);
}

static void finish(struct route_search *search)
{
    search->done = true;
    if (search->end == ROUTE_OPEN)
        search->end = search->length == search->max_hops ? ROUTE_MAX_HOPS : ROUTE_SILENT;
    DEBUG_DECISION("trace: the route ends at hop %zu, after %zu probes of up to %zu hops",
                   search->length, search->sent, search->horizon);
}

static void plan_round(struct route_search *search)
{
    if (search->awaited > 0)
        search->quiet_at = search->probes[search->sent - 1].sent_at + REST;
    search->round_start = search->sent;
    search->awaited = 0;
    plan_alone(search);
    search->alone = has_plan(search);
    if (!search->alone)
        plan_batch(search);
    bool rests = search->alone || !has_plan(search);
    if (!has_plan(search) && !search->had_last_try)
        plan_last_try(search);
    if (rests)
        search->due = MAX(search->due, search->quiet_at);
    if (!has_plan(search))
        finish(search);
    else
        DEBUG_STEP("trace: answers reach hop %zu; next: %zu probes of up to %zu hops",
                   search->length, search->planned - search->sent, search->horizon);
}

int route_search_next(struct route_search *search, nanos now)
{
    if (!search->done && now >= search->due && !has_plan(search))
        plan_round(search);
    if (search->done || now < search->due)
        return 0;
    struct route_probe *probe = &search->probes[search->sent++];
    probe->sent_at = now;
    search->hops[probe->hop].sent++;
    search->awaited++;
    nanos wait = search->alone ? REST : SHORTEST_WAIT;
    search->due = now + (has_plan(search) ? GAP : MAX(wait, 2 * search->slowest));
    return probe->hop + 1;
}

static void count_off(struct route_search *search, nanos now)
{
    search->awaited -= search->awaited > 0;
    if (search->awaited == 0 && !has_plan(search))
        search->due = now;
}

/* The route stops at this hop, so the probes that went further are not needed. */
static void end_at(struct route_search *search, size_t hop, enum route_end end)
{
    search->end = end;
    search->length = search->horizon = hop + 1;
    while (has_plan(search) && search->probes[search->planned - 1].hop > hop)
        search->planned--;
}

static void note_answer(struct route_search *search, const struct route_probe *probe,
                        struct in6_addr from, nanos rtt)
{
    struct route_hop *hop = &search->hops[probe->hop];
    if (hop->received == 0) {
        hop->address = from;
        /* Hops may have come into view that had no last try. */
        search->had_last_try &= probe->hop < search->length;
    }
    hop->varies |= memcmp(&hop->address, &from, sizeof from) != 0;
    hop->rtts_s[hop->received++] = nanos_to_seconds(rtt);
    hop->suspect = false;
    search->length = MAX(search->length, (size_t)probe->hop + 1);
    search->slowest = MAX(search->slowest, rtt);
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
    struct route_hop *hop = &search->hops[probe->hop];
    probe->answered = true;
    search->unclaimed -= unquoted && !hop->terse && search->unclaimed > 0;
    hop->terse |= unquoted;
    if (probe->hop < search->horizon) {
        note_answer(search, probe, from, MAX(arrived_at - probe->sent_at, 0));
        if (end != ROUTE_OPEN)
            end_at(search, probe->hop, end);
    }
    if (number >= search->round_start)
        count_off(search, arrived_at);
}
