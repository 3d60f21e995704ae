/* Which hop to probe next, and what the answers add up to. It owns no clock and no socket.
 *
 * Hops are probed in batches, and an answer is matched by the payload that it quotes. Some routers
 * quote none, and the probes' headers are all alike, so those hops are probed one at a time. Once
 * the route is known, any further probes go out at a steady pace, whatever becomes of them. */
#pragma once

#include "base/nanos.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

enum { ROUTE_MOST_HOPS = 64, ROUTE_MOST_QUERIES = 1000, ROUTE_SPARE_TRIES = 3 };
enum { ROUTE_MOST_TRIES = ROUTE_MOST_QUERIES + ROUTE_SPARE_TRIES };
enum { ROUTE_MOST_PROBES = ROUTE_MOST_HOPS * ROUTE_MOST_TRIES, ROUTE_MOST_BRANCHES = 16 };

/* The number of an answer that quotes nothing. */
#define ROUTE_UNQUOTED UINT64_MAX

enum route_end {
    ROUTE_OPEN, /* of an answer: from a router that would have passed the probe on */
    ROUTE_REACHED,
    ROUTE_UNREACHABLE,
    ROUTE_PROHIBITED,
    ROUTE_TOO_BIG,
    ROUTE_LOOP, /* the last hop is the first that repeats an earlier one */
    ROUTE_SILENT,
    ROUTE_MAX_HOPS,
    ROUTE_OUT_OF_TIME,
    ROUTE_ENDS
};

struct route_plan {
    size_t max_hops, max_silent, queries;
    nanos gap;      /* between a router's probes at the steady pace */
    nanos patience; /* a round trip that the path may have, if it is unusually long */
    bool branches;  /* each try of a hop is another flow, until no more addresses are likely */
};

struct route_branch {
    struct in6_addr address; /* IPv4 is mapped */
    unsigned received;
    nanos least_rtt;
};

struct route_hop {
    struct route_branch branches[ROUTE_MOST_BRANCHES]; /* in the order of their first answers */
    unsigned branch_count;
    unsigned sent, received;
    unsigned untold; /* of those sent: neither answered nor known to be lost */
    bool forwards;   /* a router answered, not only the route's end */
    bool terse;      /* it quotes nothing */
    bool suspect;    /* it may have sent an answer that nobody has claimed */
    double rtts_s[ROUTE_MOST_TRIES];
};

struct route_probe {
    nanos sent_at;
    uint16_t attempt; /* at this hop, from 0 */
    uint8_t hop;      /* from 0; ROUTE_MOST_HOPS or more in the test for a loop */
    bool answered;
};

struct route_search {
    struct route_plan plan;
    size_t length;      /* up to the last hop that answered */
    enum route_end end; /* as far as is known */
    bool done;
    nanos due; /* when to call route_search_next */
    size_t sent;

    size_t horizon; /* hops that have been probed */
    size_t planned, round_start, awaited, unclaimed, loop_tests;
    nanos slowest;
    nanos quiet_at; /* no earlier probe will be answered after this */
    nanos pace;     /* the length of this round, if it is a steady one */
    bool alone, idle, had_last_try, loops;
    struct in6_addr looping; /* a router in the loop */
    struct route_hop hops[ROUTE_MOST_HOPS];
    struct route_probe probes[ROUTE_MOST_PROBES];
};

/* `search` must be zeroed. It is large, and most of it is never touched. */
void route_search_init(struct route_search *search, const struct route_plan *plan, nanos now);

/* The TTL to send with now, as probe number `sent` - 1; or 0 if none is due. */
int route_search_next(struct route_search *search, nanos now);

/* Answers may come late, twice, or with a number that was never sent. */
void route_search_answer(struct route_search *search, uint64_t number, struct in6_addr from,
                         enum route_end end, nanos arrived_at);

/* How long an answer may take, going by those so far. */
nanos route_search_wait(const struct route_search *search);

/* Gives the search an end, done or not. Probes that are still under way do not count as lost. */
void route_search_stop(struct route_search *search, nanos now);
