/* Says what to send next, from what has been seen. It owns no clock and no socket:
 *
 *     while (train_plan_next(plan, samples))
 *         send plan->round, and add its times to the samples;
 *     the figures are in plan->analysis.bandwidth
 */
#pragma once

#include "base/random.h"
#include "estimate/abw/bandwidth.h"

enum {
    PLAN_DEFAULT_PACKETS = 960, /* 1.44 MB at 1500 bytes */
    PLAN_FEWEST_PAIRS = 6,
    PLAN_MOST_PAIRS = 120,
    PLAN_SMALLEST_PACKET = 256,
    PLAN_ETHERNET_PACKET = 1500,
};

/* No round is planned to take longer. */
#define PLAN_LONGEST_ROUND (20 * SECOND)

struct plan_limits {
    size_t packet_size;  /* one that the path passes; may be lowered between rounds */
    size_t budget_bytes; /* 0 for PLAN_DEFAULT_PACKETS of the size in use */
    bool start_small;    /* larger packets than Ethernet's only if those cannot fill the path */
    size_t pairs;        /* 0 for the adaptive plan */
    nanos time;          /* no paced round starts later; 0 for a limit that suits the budget */
    nanos rtt;
};

enum plan_stage {
    STAGE_START,
    STAGE_SCOUT,   /* one burst: a rough speed */
    STAGE_LARGER,  /* the same with larger packets, which the sender needs to fill the path */
    STAGE_BURSTS,  /* back to back, for the capacity */
    STAGE_PAIRS,   /* they gave no sharp answer: many pairs, some of which should meet no queue */
    STAGE_BATCHES, /* back to back for many batches, for the capacity through batching */
    STAGE_LOAD,    /* paced trains */
    STAGE_SHAPER,  /* a second look at a train that slowed down */
    STAGE_SMALL,   /* small packets, for a bucket that full ones do not show */
    STAGE_DONE,
};

/* Too large for the stack. */
struct train_plan {
    struct plan_limits limits;
    struct round round;       /* to send next */
    struct analysis analysis; /* of the samples last given */
    enum plan_stage stage;    /* of `round` */
    unsigned rounds[STAGE_DONE];
    nanos elapsed;      /* by the plan, with a round trip for each round */
    size_t shaper_from; /* the first train that has not been cleared of suspicion */
    bool sent_long_train;
    unsigned sparse_trains;
    struct random random;
};

void train_plan_init(struct train_plan *plan, const struct plan_limits *limits, uint64_t seed);

/* Analyses the samples and fills in the next round, which they have room for. False when done. */
bool train_plan_next(struct train_plan *plan, const struct train_samples *samples);
