/* Requests and their replies: delay, its variation, and loss by direction. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { ROUND_TRIPS_MAX = 100000 };

/* One reply. The one-way times include the offset between the two clocks. */
struct round_trip {
    nanos rtt;
    nanos one_way[2];   /* out and back, modulo 2^64 */
    uint64_t reflected; /* requests that the reflector had seen, this one too; 0 if it cannot say */
    size_t length;      /* of its datagram; 0 for a handshake, like `ttl` */
    int ttl;
    bool has_one_way;
};

struct round_trips {
    struct round_trip *replies; /* by request; `rtt` is 0 until it is answered */
    double *scratch;
    size_t sent; /* the caller counts, up to the capacity */
    size_t received, duplicated, reordered;
    size_t answered_below; /* one more than the latest request that was answered */
    nanos shortest, longest;
};

/* Times are in seconds, and NAN if unknown. */
struct round_trip_figures {
    double min, median, mean, p95, max;
    double jitter, one_way_jitter[2]; /* the mean change from one reply to the next */

    /* Among the first `answered_below` requests: nothing tells where the later ones were lost. */
    bool has_split;
    size_t lost_out, lost_back;
};

/* round_trips_free is safe after a failure. */
bool round_trips_init(struct round_trips *trips, size_t capacity);
void round_trips_free(struct round_trips *trips);

/* `request` is below `sent`. */
void round_trips_add(struct round_trips *trips, size_t request, struct round_trip reply);

/* The kernel repeats a SYN after a second, and nothing shows which one an answer is for. */
#define HANDSHAKE_SPREAD (950 * MILLISECOND)

/* As round_trips_add, but a handshake that took HANDSHAKE_SPREAD more than the quickest, whether
 * that came earlier or later, counts as a loss that a repeated SYN made up for. */
void round_trips_add_handshake(struct round_trips *trips, size_t request, nanos rtt);

/* A reflector that may be stateless copies each request's number, which looks just like a count
 * on a path that loses only replies; `surely_counts` rules that out. */
struct round_trip_figures round_trips_figures(struct round_trips *trips, bool surely_counts);
