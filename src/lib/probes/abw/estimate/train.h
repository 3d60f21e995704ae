/* Packet trains: what is to be sent, and the times that came back. Sizes are IP bytes. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    TRAIN_MAX_PACKETS = 4096, /* half a millisecond at 100 Gbit/s */
    ROUND_MAX_TRAINS = 32,
    ROUND_MAX_PACKETS = 16384,
    SAMPLES_MAX_TRAINS = 512,
    SAMPLES_MAX_PACKETS = 131072,
    /* What every kernel with UDP_SEGMENT takes in one call, counting each packet's headers. */
    BURST_MAX_PACKETS = 64,
    BURST_MAX_BYTES = 65000,
};

/* The time of a packet that was not sent, or did not arrive. */
#define NO_TIME INT64_MIN

/* What a train is for. The far end is not told. */
enum train_kind {
    TRAIN_CAPACITY, /* back to back */
    TRAIN_PACED,    /* at a constant rate, to see whether a queue grows */
    TRAIN_SPARSE,   /* small packets far apart, which sample the queues and build none */
    TRAIN_SMALL,    /* small packets back to back, which tell a link from a bucket or a host */
    TRAIN_BUCKET,   /* long enough to outlast a token bucket that is suspected */
    TRAIN_KINDS,
};

struct train {
    size_t count;
    size_t size;
    nanos gap;    /* mean, from one packet to the next; 0 for back to back */
    nanos pause;  /* before the first send, from the end of the train before */
    size_t burst; /* packets that leave in one offloaded send; 1 without offload */
    enum train_kind kind;
    bool socket_dropped; /* set afterwards: the receiver's socket overflowed in its round */
};

/* The trains between two reports of the receiver. */
struct train_round {
    struct train trains[ROUND_MAX_TRAINS];
    size_t count;
};

/* Each is on its own host's clock, with any offset. The packets of a burst share a send time. */
struct packet_times {
    nanos sent, arrived;
};

/* Everything sent so far in one direction. Starts zeroed; too large for the stack. */
struct train_samples {
    struct train trains[SAMPLES_MAX_TRAINS];
    size_t first_packet[SAMPLES_MAX_TRAINS];
    struct packet_times packets[SAMPLES_MAX_PACKETS];
    size_t train_count, packet_count;
    size_t bytes, arrived_count;
    size_t packet_size;         /* the largest that arrived, or 0 */
    struct packet_times origin; /* of the first packet that arrived */
    /* Some queue, such as Linux's tbf, let bursts go whole and far apart, or dropped them whole.
     * They are then too coarse to show its bucket, so they are left out, and single packets are
     * fast enough. */
    bool bursts_held;
};

static inline double train_bits(const struct train *train)
{
    return 8 * (double)train->size;
}

/* When to send the burst after one that was due at `due` and left at `sent`. A small delay is made
 * up for; after a longer one the train goes on from there, since catching up would build a queue.
 */
static inline nanos train_next_due(const struct train *train, nanos due, nanos sent)
{
    nanos period = train->gap * (nanos)train->burst;
    return (sent - due > period / 3 ? sent : due) + period;
}

/* The most packets of this size in one burst. */
size_t burst_limit(size_t size);

size_t round_packets(const struct train_round *round);
size_t round_bytes(const struct train_round *round);
bool round_has_bursts(const struct train_round *round);

/* From the start of the first pause to the last send, as planned. */
nanos round_duration(const struct train_round *round);

bool samples_have_room(const struct train_samples *samples, const struct train_round *round);

/* `times` has a member for each packet of the round, for which there must be room. */
void samples_add(struct train_samples *samples, const struct train_round *round,
                 const struct packet_times *times);
