/* One direction of a path. It owns no clock and no memory: a packet goes in, and the times at
 * which it arrives come out. The same spec and packets always give the same times. */
#pragma once

#include "model/hop.h"

struct path_counters {
    uint64_t packets, bytes;                     /* offered */
    uint64_t delivered_packets, delivered_bytes; /* duplicates included */
    uint64_t too_big, lost, overflowed;          /* dropped by MTU, at random, by a full queue */
    uint64_t duplicated, reordered;
};

struct path_model {
    struct path_spec spec;
    struct path_counters counters;
    struct hop hops[PATH_MAX_HOPS];
    struct random random;
    nanos origin; /* hops count from here, so that their doubles keep nanoseconds */
    nanos last_arrival;
    nanos batch_end;
    nanos last_delivery;
};

struct path_delivery {
    size_t count; /* 0: dropped; 2: duplicated */
    nanos times[2];
};

/* `now` is on any clock; later calls use the same one, and never go back in time. */
void path_model_init(struct path_model *path, const struct path_spec *spec, nanos now);

/* Sends an IP packet of `length` bytes, headers included. */
struct path_delivery path_model_send(struct path_model *path, nanos now, size_t length);

/* Optional: simulates the cross traffic up to `now`, so that the next send has less to do. */
void path_model_advance(struct path_model *path, nanos now);
