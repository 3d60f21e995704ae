/* Everything that the receiver of one direction's UDP streams learns from their arrivals, in
 * bounded memory. It knows no header, clock or socket. */
#pragma once

#include "probes/udp/estimate/ledger.h"
#include "probes/udp/estimate/transit.h"

enum { UDP_STREAMS_MAX = 128, TALLY_OPEN_INTERVALS = 1024 };

/* What a datagram says of itself. */
struct udp_mark {
    size_t stream;
    uint64_t sequence; /* from 0 in each stream */
    nanos time;        /* on the sender's clock */
};

/* Changes in transit time between neighbouring arrivals: |D| of RFC 3550, 6.4.1. */
struct variation {
    double sum_s;
    uint64_t count;
};

struct tally_stream {
    struct ledger ledger;
    struct variation variation;
    nanos last_departure, last_transit;
};

struct udp_interval {
    nanos start, end; /* from the first arrival */
    int64_t received;
    int64_t missing; /* numbers skipped in it, less earlier ones that came in it; at least 0 */
    double jitter_s;
};

struct tally_bin {
    int64_t received, missing;
    struct variation variation;
};

struct udp_tally {
    nanos interval; /* 0 for none */
    uint64_t received;
    nanos first_arrival, last_arrival;
    struct transit transit;
    struct tally_bin bins[TALLY_OPEN_INTERVALS];
    int64_t intervals_taken;
    size_t stream_count;
    struct tally_stream streams[];
};

/* All streams together: sent = received + lost + host_dropped. Unknown times are NAN. */
struct udp_figures {
    uint64_t sent, received, lost, host_dropped;
    uint64_t duplicated, reordered, too_late, reorder_extent;
    uint64_t bursts, longest_burst; /* of all that is missing, wherever it was dropped */
    double span_s;                  /* that the arrivals took, with one mean gap for the first */
    double jitter_s;
    double delay_median_s, delay_p95_s, delay_p99_s, delay_max_s;
    uint64_t buffer_bytes; /* of each receiving socket; left to the caller, like the next */
    bool drops_at_least;   /* some of `lost` may have been dropped by the host too */
};

/* NULL if memory ran out. */
struct udp_tally *udp_tally_new(size_t streams, nanos interval);
void udp_tally_free(struct udp_tally *tally);

/* Datagrams that left in one call share a time, and only the first of them to arrive is timed. */
void udp_tally_add(struct udp_tally *tally, const struct udp_mark *mark, nanos arrival);

/* `sent` has each stream's count; without it they end at the highest number that arrived. */
struct udp_figures udp_tally_figures(const struct udp_tally *tally, const uint64_t *sent,
                                     uint64_t socket_drops);

/* The next interval, if it ended by `now`, before which every arrival has been added. With NEVER
 * the arrivals are over and the last interval is cut short, or left out if little of it remains. */
bool udp_tally_take_interval(struct udp_tally *tally, nanos now, struct udp_interval *interval);

/* In seconds; NAN if there were none. */
double variation_mean(struct variation variation);
