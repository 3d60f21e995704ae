/* Packet trains: what is to be sent, and the times that came back. Sizes are IP bytes. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    TRAIN_MAX_PACKETS = 384,
    ROUND_MAX_TRAINS = 32,
    ROUND_MAX_PACKETS = 512,
    SAMPLES_MAX_TRAINS = 512,
    SAMPLES_MAX_PACKETS = 16384,
};

/* The time of a packet that was not sent, or did not arrive. */
#define NO_TIME INT64_MIN

struct train {
    size_t count;
    size_t size;
    nanos gap;   /* from one send to the next; 0 for back to back */
    nanos pause; /* before the first send, from the end of the train before */
};

/* The trains between two reports of the receiver. */
struct round {
    struct train trains[ROUND_MAX_TRAINS];
    size_t count;
};

/* Each is on its own host's clock, with any offset. */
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
};

static inline double train_bits(const struct train *train)
{
    return 8 * (double)train->size;
}

/* When to send the packet after one that was due at `due` and left at `sent`. A small delay is
 * made up for; after a longer one the train goes on from there, since catching up would build a
 * queue. */
static inline nanos train_next_due(const struct train *train, nanos due, nanos sent)
{
    return (sent - due > train->gap / 3 ? sent : due) + train->gap;
}

size_t round_packets(const struct round *round);
size_t round_bytes(const struct round *round);

/* From the start of the first pause to the last send, as planned. */
nanos round_duration(const struct round *round);

bool samples_have_room(const struct train_samples *samples, const struct round *round);

/* `times` has a member for each packet of the round, for which there must be room. */
void samples_add(struct train_samples *samples, const struct round *round,
                 const struct packet_times *times);

/* The size of the largest packet that arrived, or 0. Only trains of this size are evidence. */
size_t samples_packet_size(const struct train_samples *samples);
