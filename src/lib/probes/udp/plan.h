/* One direction of a UDP test, as its sender and its receiver both need it. Neither knows a
 * session or a header's layout, so they serve any protocol. */
#pragma once

#include "probes/udp/estimate/tally.h"

struct udp_codec {
    size_t header_bytes;
    void (*write)(const void *context, uint8_t *header, const struct udp_mark *mark);

    /* `mark->stream` comes in as that of the socket. False for a stray. */
    bool (*read)(const void *context, const uint8_t *header, struct udp_mark *mark);
    const void *context; /* is read from other threads, and outlives them */

    /* As in struct udp_trim, for a protocol whose bursts carry one send time; else both 0. */
    size_t sequence_at, time_at;
};

struct udp_plan {
    struct udp_codec codec;
    int fds[UDP_STREAMS_MAX]; /* connected; they stay the caller's */
    size_t streams;
    size_t length;   /* of each payload, header included */
    double rate_bps; /* of each stream's payload; 0 for no limit */
    nanos time;      /* if `bytes` is 0 */
    uint64_t bytes;  /* over all streams, rounded up to the same whole datagrams in each */
    nanos interval;  /* 0 for none */
    bool poisson;
    bool keeps_mappings; /* the receiver may be behind NAT, which only its own datagrams refresh */
    bool offload;        /* may use UDP_SEGMENT and UDP_GRO */
};

/* Datagrams in each stream; for a timed test without a rate, more than can be sent. */
uint64_t udp_plan_count(const struct udp_plan *plan);

/* Datagrams a second over all streams; INFINITY without a rate. */
double udp_plan_frequency(const struct udp_plan *plan);

/* How long the datagrams take at the rate; 0 without one. */
nanos udp_plan_duration(const struct udp_plan *plan);
