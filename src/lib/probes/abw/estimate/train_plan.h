/* Says what to send next, from what has been seen. It owns no clock and no socket:
 *
 *     while (train_plan_next(plan, samples))
 *         send plan->round, and add its times to the samples;
 *     the figures are in plan->analysis.bandwidth
 */
#pragma once

#include "base/random.h"
#include "probes/abw/estimate/bandwidth.h"

enum {
    PLAN_DEFAULT_PACKETS = 960,
    PLAN_ETHERNET_PACKET = 1500,
    PLAN_LEAST_BUDGET = PLAN_DEFAULT_PACKETS * PLAN_ETHERNET_PACKET, /* of the default */
    PLAN_LARGEST_BUDGET = 128 << 20,
    PLAN_FEWEST_PAIRS = 6,
    PLAN_MOST_PAIRS = 120,
    PLAN_PAIRS_PER_BUDGET = 60, /* through batches, --pairs 20 may send a third of the default */
    PLAN_SMALLEST_PACKET = 256,
};

/* The default budget is at least this much of the capacity. */
#define PLAN_BUDGET_TIME (10 * MILLISECOND)

/* One send takes a few microseconds, and a timely one twice that. Closer packets go in bursts. */
#define PLAN_SHORTEST_SINGLE_GAP (9 * MICROSECOND)

/* No round is planned to take longer. */
#define PLAN_LONGEST_ROUND (20 * SECOND)

/* Any of these may change between rounds, as the hosts tell what they can do. */
struct plan_limits {
    size_t packet_size;  /* one that the path passes */
    size_t budget_bytes; /* 0 for the default */
    bool start_small;    /* larger packets than Ethernet's only if those cannot fill the path */
    bool offload;        /* packets can be sent and received in bursts */
    size_t pairs;        /* 0 for the adaptive plan */
    nanos time;          /* no paced round starts later; 0 for a limit that suits the budget */
    nanos rtt;
    size_t train_packets, round_packets, most_bytes; /* that the far end takes; 0 for no limit */
};

enum plan_stage {
    STAGE_START,
    STAGE_RAMP,    /* one back-to-back train, longer each round until it has shown the path */
    STAGE_GAPS,    /* short back-to-back trains, for the capacity */
    STAGE_PAIRS,   /* they gave no sharp answer: many pairs, some of which should meet no queue */
    STAGE_LIGHT,   /* all that --pairs sends after its first train */
    STAGE_LOAD,    /* paced and sparse trains on a link of fixed rate */
    STAGE_BUCKET,  /* a second look at a train that slowed down */
    STAGE_POLICER, /* a second look at a train that lost its tail */
    STAGE_BURST,   /* on an idle path, all that is left in one train, to outlast a large bucket */
    STAGE_BACKLOG, /* trains that keep a varying link or a shaper busy */
    STAGE_DONE,
};

/* Too large for the stack. */
struct train_plan {
    struct plan_limits limits;
    struct train_round round; /* to send next */
    struct analysis analysis; /* of the samples last given */
    enum plan_stage stage;    /* of `round` */
    unsigned rounds[STAGE_DONE];
    nanos elapsed;           /* by the samples, or else by the plan */
    size_t buffer_packets;   /* that the receiver's socket held before it overflowed, or 0 */
    double host_limited_bps; /* the highest such reading, or 0 once the path has set the rate */
    bool needs_trains;       /* --pairs met batches, and goes on as a smaller adaptive plan */
    struct random random;
};

void train_plan_init(struct train_plan *plan, const struct plan_limits *limits, uint64_t seed);

/* Analyses the samples and fills in the next round, which they have room for. False when done. */
bool train_plan_next(struct train_plan *plan, const struct train_samples *samples);
