/* Where on the route a fault begins. It shows at every hop behind it, so a router that only
 * rations or delays its ICMP is cleared by any later hop that answers well. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PLACE_MOST_HOPS = 32 };

/* Probes that expired at one router: small ones on the idle path, and then those of the test. */
struct hop_answers {
    char address[48];
    double idle_sent, idle_answered;
    double sent, answered;
    double queue; /* seconds that the test added to the median round trip; NAN without answers */
};

struct hop_table {
    struct hop_answers routers[PLACE_MOST_HOPS];
    size_t count; /* the hop after the last router is the receiver, where the fault is known */
};

/* The fault lies behind hop `after`, and shows by hop `by`. Hops count from 1; `by` is 0 if nothing
 * is known, and the place is exact if it is `after` + 1. */
struct place {
    size_t after, by;
    char address[48]; /* of hop `by`; empty for the receiver */
    bool undecided;   /* more probes of a router in between could narrow it */
};

/* Adds the counts of a second test of the same routers. */
void hop_table_add(struct hop_table *table, const struct hop_table *more);

/* Of a queue of this many seconds, as the receiver saw it. */
struct place place_queue(const struct hop_table *table, double queue);

/* Of the loss of this share of the packets. */
struct place place_loss(const struct hop_table *table, double loss);
