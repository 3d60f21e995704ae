/* Finds a token bucket, be it a policer or a shaper, from what passed it and what it held back.
 *
 * A bucket of rate r that passes packets runs up a deficit, which grows by each packet and falls by
 * r a second to no less than 0. Replayed at the right rate, that deficit is the same, the bucket's
 * size, whenever a packet was held back, and never more (Flach et al., SIGCOMM 2016). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The bytes that show the rate must be this many times what the deficits scatter by, which bounds
 * the rate's error to the inverse. */
enum { BUCKET_LEVERAGE = 8 };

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

/* For a bucket that refills between a sender's bursts, so that little passes it empty: slow bursts
 * get further than fast ones, which gives the rate within a factor of 1 + `error`, at most 2. It
 * needs exact times, and bursts at eight times the rate or more. */
struct token_bucket token_bucket_fit_bursts(const struct bucket_event *events, size_t count);

/* A full queue drops packets as a bucket of its own size does, and so does a shaper. This says
 * whether a bucket that was found is a policer, from the round trip of the empty path and its
 * typical `rise` just before a loss, both in seconds. */
bool token_bucket_is_policer(const struct token_bucket *bucket, double min_rtt, double rise);
