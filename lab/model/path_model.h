/* One direction of a path. It owns no clock and no memory: a packet goes in, and the times at
 * which it arrives come out. The same spec and packets always give the same times.
 *
 * On Wi-Fi a packet's time depends on later packets, which may join its aggregate. A caller that
 * may meet a Wi-Fi hop therefore offers its packets, and reads their times afterwards:
 *
 *     for each packet of a round
 *         path_model_offer(path, now, length, &deliveries[i]);
 *     path_model_flush(path);
 */
#pragma once

#include "model/hop.h"

struct path_counters {
    uint64_t packets, bytes;                     /* offered */
    uint64_t delivered_packets, delivered_bytes; /* duplicates included */
    uint64_t too_big, lost, overflowed;          /* dropped by MTU, at random, by a full queue */
    uint64_t duplicated, reordered;
};

struct path_delivery {
    size_t count; /* 0: dropped; 2: duplicated */
    nanos times[2];
    bool pending; /* the rest is not known yet */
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
    size_t wifi_hop; /* the hop in whose open aggregate the pending packets are */
    size_t pending_count;
    struct {
        struct path_delivery *delivery;
        size_t length;
    } pending[WIFI_MAX_FRAMES];
};

/* `now` is on any clock; later calls use the same one, and never go back in time. */
void path_model_init(struct path_model *path, const struct path_spec *spec, nanos now);

/* Sends an IP packet of `length` bytes, headers included, over a path without Wi-Fi. */
struct path_delivery path_model_send(struct path_model *path, nanos now, size_t length);

/* The same over any path. While `delivery` is pending it must stay where it is: a later offer,
 * advance or flush fills it in. Pending packets are settled in the order of their offers. */
void path_model_offer(struct path_model *path, nanos now, size_t length,
                      struct path_delivery *delivery);

/* Settles every pending packet, as if no other were offered before they arrive. */
void path_model_flush(struct path_model *path);

/* Simulates the path up to `now`, so that the next packet has less to do. */
void path_model_advance(struct path_model *path, nanos now);

/* An advance to this time settles the pending packets, before any is due. NEVER without any. */
nanos path_model_settles_at(const struct path_model *path);

/* The bytes that hop number `hop` could have carried from `from` until `to`, cross traffic
 * included: exact for grants and recordings, and by the long-run mean for other links. The times
 * may be past or future, but not before the path's start. */
double path_model_carriable_bytes(const struct path_model *path, size_t hop, nanos from, nanos to);

/* The truth for a run over those times: the least that any hop could have carried, less the mean
 * of its cross traffic. */
double path_model_available_bps(const struct path_model *path, nanos from, nanos to);
