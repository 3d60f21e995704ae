/* Finds a policer from a sender's samples of all its streams: what was acknowledged passed the
 * bucket a round trip earlier, and a retransmission marks a time at which it was empty. */
#pragma once

#include "probes/tcp/estimate/rounds.h"
#include "stats/token_bucket.h"

enum { POLICER_SAMPLES = 4096 };

struct policer_sample {
    nanos since, time;
    float bytes; /* delivered since the sample before */
    float rtt;   /* smoothed, in seconds */
    bool resent; /* before anything more was delivered */
};

/* Starts zeroed, and keeps the beginning of a transfer, when the bucket was full. */
struct policer_watch {
    struct policer_sample samples[POLICER_SAMPLES];
    size_t count;
    struct flow_sample latest;
    uint64_t retransmits;
};

/* `retransmits` counts from the start. */
void policer_watch_add(struct policer_watch *watch, const struct flow_sample *sample,
                       uint64_t retransmits);

/* The figures count IP bytes: `header_bytes` for each `mss` of payload. */
struct token_bucket policer_watch_find(const struct policer_watch *watch, double mss,
                                       double header_bytes);
