/* Which hop to probe next, and what the answers add up to. It owns no clock and no socket.
 *
 * Hops are probed in batches, and an answer is matched by the payload that it quotes. Some routers
 * quote none, and the probes' headers are all alike, so those hops are probed one at a time. */
#pragma once

#include "base/nanos.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

enum { ROUTE_MOST_HOPS = 64, ROUTE_MOST_QUERIES = 10, ROUTE_SPARE_TRIES = 3 };
enum { ROUTE_MOST_PROBES = ROUTE_MOST_HOPS * (ROUTE_MOST_QUERIES + ROUTE_SPARE_TRIES) };

/* The number of an answer that quotes nothing. */
#define ROUTE_UNQUOTED UINT64_MAX

enum route_end {
    ROUTE_OPEN, /* of an answer: from a router that would have passed the probe on */
    ROUTE_REACHED,
    ROUTE_UNREACHABLE,
    ROUTE_PROHIBITED,
    ROUTE_SILENT,
    ROUTE_MAX_HOPS,
    ROUTE_OUT_OF_TIME,
    ROUTE_ENDS
};

struct route_hop {
    struct in6_addr address; /* the first that answered; IPv4 is mapped */
    unsigned sent, received;
    double rtts_s[ROUTE_MOST_QUERIES + ROUTE_SPARE_TRIES];
    bool varies;  /* another address answered too */
    bool terse;   /* it quotes nothing */
    bool suspect; /* it may have sent an answer that nobody has claimed */
};

struct route_probe {
    nanos sent_at;
    uint8_t hop; /* from 0 */
    bool answered;
};

struct route_search {
    struct route_hop hops[ROUTE_MOST_HOPS];
    size_t length;      /* up to the last hop that answered */
    enum route_end end; /* as far as is known */
    bool done;
    nanos due; /* when to call route_search_next */
    size_t sent;

    size_t max_hops, queries;
    size_t horizon; /* hops that have been probed */
    size_t planned, round_start, awaited, unclaimed;
    nanos slowest;
    nanos quiet_at; /* no earlier probe will be answered after this */
    bool alone, had_last_try;
    struct route_probe probes[ROUTE_MOST_PROBES];
};

void route_search_init(struct route_search *search, size_t max_hops, size_t queries, nanos now);

/* The TTL to send with now, as probe number `sent` - 1; or 0 if none is due. */
int route_search_next(struct route_search *search, nanos now);

/* Answers may come late, twice, or with a number that was never sent. */
void route_search_answer(struct route_search *search, uint64_t number, struct in6_addr from,
                         enum route_end end, nanos arrived_at);
