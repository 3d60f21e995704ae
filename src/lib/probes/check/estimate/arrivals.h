/* What the receiver of a survey makes of its datagrams. Rates count IP bytes. */
#pragma once

#include "base/nanos.h"

#include <stdbool.h>
#include <stddef.h>

enum { SURVEY_MOST_FLOWS = 16, SURVEY_MOST_PACKETS = 1 << 18, SURVEY_SMALL_BYTES = 128 };

/* The last part of a survey, by when a bucket is empty and a queue is full. */
#define SURVEY_LATE_TIME (300 * MILLISECOND)

/* Both ends derive these from the sequence number. They look random, so that a device that drops
 * every nth packet does not single out a flow or a size. */
size_t survey_flow(uint64_t sequence, size_t flows);
bool survey_is_small(uint64_t sequence);

struct survey_packet {
    float sent, delay; /* seconds; the delay has any offset, and is NAN if the packet is missing */
};

struct survey_log {
    const struct survey_packet *packets; /* by sequence number */
    size_t count, flows, size;
    bool mixed; /* half of the packets are small */
};

/* All are doubles, so that they cross the wire as a table. What is not known is NAN. */
struct arrivals {
    double sent, sent_bps, bytes;
    double lost, lost_unqueued; /* the second with no queueing delay beside them */
    double sent_small, lost_small;
    double late_bps, late_loss;          /* delivered, and the share lost, in the last part */
    double late_queue, most_queue;       /* seconds */
    double bucket_bps, bucket_bytes;     /* of a token bucket that explains the losses and delays */
    double lossy_flows, lossy_flow_loss; /* if some flows lost much and the others hardly any */
    double host_dropped;                 /* by either host, and so among the lost */
    double dscp;                         /* of the packets as they arrived */
};

/* Leaves the last two members to the caller. */
struct arrivals arrivals_summarise(const struct survey_log *log);

/* The least delay that is a queue and not the hosts' own unevenness, in seconds. */
#define LEAST_QUEUE 0.002
