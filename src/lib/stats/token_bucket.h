/* Finds a token bucket, be it a policer or a shaper, from what passed it and what it held back.
 *
 * A bucket of rate r that passes packets runs up a deficit, which grows by each packet and falls by
 * r a second to no less than 0. Replayed at the right rate, that deficit is the same, the bucket's
 * size, whenever a packet was held back, and never more (Flach et al., SIGCOMM 2016). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct bucket_event {
    double time;  /* seconds, behind the bucket; they never fall */
    float bytes;  /* that passed; 0 for a packet that was dropped */
    bool limited; /* it was dropped, or it had to wait for tokens */
};

struct token_bucket {
    bool found;
    double rate_bps, bytes; /* NAN unless it was found */
    double error;           /* of the rate, as a share of it */
};

/* Finds none where the packets were held back at random, where the bucket holds under four packets
 * as any link does, or where too little passed it empty to show its rate. */
struct token_bucket token_bucket_fit(const struct bucket_event *events, size_t count);
