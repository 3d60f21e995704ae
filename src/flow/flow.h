/* What is known of a connection, or of several that make one transfer. */
#pragma once

#include "flow/packet.h"
#include "record/record.h"

enum flow_origin { FROM_CAPTURE, FROM_EXPORT };

struct flow_side {
    int64_t bytes; /* unique payload from a capture; IP bytes from an export */
    int64_t packets;
    int64_t retransmits, reordered, duplicates, missed_bytes; /* TCP in a capture */
    nanos first, last;                                        /* while it carried bytes */
    float policed_bps, policed_error, bucket_bytes;           /* 0 unless a policer was found */
};

/* key.ends[0] is the initiator, and sides[FORWARD] what it sent. */
struct flow {
    struct flow_key key;
    struct flow_side sides[DIRECTIONS];
    nanos first, last;
    nanos handshake_rtt; /* 0 if unknown */
    int64_t streams;
    int64_t pieces; /* exported records */
    int64_t largest_stream_bytes;
    enum flow_origin origin;
    bool saw_open; /* otherwise the initiator is a guess from the ports */
    bool is_sampled;
    bool was_evicted;
    bool was_exported_twice;
};

typedef void flow_sink(void *context, const struct flow *flow);

static inline int64_t flow_bytes(const struct flow *flow)
{
    return flow->sides[FORWARD].bytes + flow->sides[REVERSE].bytes;
}

static inline enum direction flow_main_direction(const struct flow *flow)
{
    return flow->sides[REVERSE].bytes > flow->sides[FORWARD].bytes ? REVERSE : FORWARD;
}

static inline bool flow_policer_is_rough(const struct flow_side *side)
{
    return side->policed_error > 0.1;
}

/* Sums the counts and widens the times. */
void flow_side_add(struct flow_side *sum, const struct flow_side *more);

/* Makes the other end the initiator. */
void flow_turn(struct flow *flow);

/* NAN where the time is too short for the input's clock, or the packets too few, to give a rate. */
double flow_throughput(const struct flow *flow, enum direction direction);

/* The record, whose id depends on the flow alone, so that importing it twice adds nothing. */
json_t *flow_record(const struct flow *flow);

struct endpoint_text {
    char text[48];
};

struct endpoint_text endpoint_address_text(const struct endpoint *endpoint);
