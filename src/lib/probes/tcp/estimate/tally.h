/* What one TCP stream has done since a test began, from the kernel's readings at one end. */
#pragma once

#include "base/tcp_reading.h"

struct tcp_tally {
    struct tcp_reading first, latest;
    nanos time;
    uint64_t in_order;  /* bytes acknowledged or received */
    uint64_t delivered; /* with those behind a hole, so that it neither stalls nor jumps */
    uint64_t retransmits;
    uint64_t congestion_events; /* at most one a round trip */
    nanos last_event;
    nanos held, held_until; /* by either buffer or the offered rate */
    nanos zero_window;      /* with everything acknowledged: the receiver was not reading */
    double behind_hole;     /* the receiver's estimate, in bytes */
    nanos most_rtt;
    uint64_t most_peer_window, most_congestion_window;
};

/* The byte counters of `first` are the values at which the test's data begins. */
void tcp_tally_start(struct tcp_tally *tally, const struct tcp_reading *first);

/* `time` counts from the start. Readings must be less than 2^32 segments apart. */
void tcp_tally_sender(struct tcp_tally *tally, const struct tcp_reading *reading, nanos time);
void tcp_tally_receiver(struct tcp_tally *tally, const struct tcp_reading *reading, nanos time);
