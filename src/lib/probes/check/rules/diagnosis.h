/* sonde-check as a differential diagnosis. Each cause in a table predicts what some experiments
 * will show. The planner asks for the cheapest experiment that a cause still needs, and in the end
 * only causes whose predictions came true are named. It owns no clock and no socket:
 *
 *     while (diagnosis_next(&diagnosis, elapsed, &experiment))
 *         run the experiment, and put its outcome in the direction's case;
 *     diagnosis_conclude(&diagnosis);
 */
#pragma once

#include "probes/check/estimate/arrivals.h"
#include "probes/check/estimate/place.h"
#include "record/findings.h"

enum { DIAGNOSIS_MOST_STREAMS = 128 };

/* Cheapest and most telling first, which is the order in which they are run. */
enum experiment_kind {
    EXPERIMENT_BLACK_HOLE_HOP, /* oversized probes to each router */
    EXPERIMENT_SURVEY, /* UDP in many flows below what is available, for long enough to see loss */
    EXPERIMENT_OVERLOAD,       /* UDP in many flows above the limit, with probes to each router */
    EXPERIMENT_UNMARKED,       /* TCP without the user's DSCP */
    EXPERIMENT_STREAMS,        /* TCP with more streams */
    EXPERIMENT_LONGER,         /* TCP for a fixed and longer time */
    EXPERIMENT_LOSS_HOP,       /* small and large UDP, with some hundred probes to each router */
    EXPERIMENT_LOSS_HOP_AGAIN, /* as many more, where chance left a router in doubt */
    EXPERIMENT_QUEUE,          /* four Reno streams, to see how long the queue gets */
    EXPERIMENT_FAMILY,         /* TCP over the other address family */
    EXPERIMENTS,
};

struct experiment {
    enum experiment_kind kind;
    bool directions[DIRECTIONS];
    double rate_bps[DIRECTIONS]; /* of UDP */
    double seconds;              /* 0 for a quick TCP test */
    double size, probe_size;     /* IP bytes */
    bool mixed;                  /* half of the packets are small */
    double probe_gap, probe_seconds;
    int streams;    /* or flows */
    size_t routers; /* to probe */
};

/* Of one experiment in one direction. */
struct experiment_outcome {
    bool tried, worked;
    bool small_probes; /* the routers' probes were smaller than the load's packets */
    struct arrivals udp;
    struct hop_table hops;
    json_t *tcp; /* the figures of a transfer, which the diagnosis owns */
};

/* One direction. */
struct path_case {
    struct diagnosis *diagnosis;
    json_t *record, *figures;
    enum direction direction;
    double first_bytes, first_seconds; /* of the transfer before any experiment */
    struct experiment_outcome outcomes[EXPERIMENTS];
};

/* Starts with the members up to `cases` set. Too large for the stack. */
struct diagnosis {
    json_t *record;       /* with the figures and findings of the probes */
    unsigned possible;    /* a bit for each kind of experiment that can be run */
    int streams, dscp;    /* as the user asked */
    double extra_seconds; /* that the user's own options add */
    struct path_case cases[DIRECTIONS];
    double survey_ended; /* seconds into the check, or 0 */
};

/* False when no experiment is needed, or none that is needed fits the time: 15 s for a path that
 * shows no trouble, and 30 s for one that does. */
bool diagnosis_next(struct diagnosis *diagnosis, double elapsed, struct experiment *experiment);

/* Names the causes, withdraws the probes' findings that they explain better, corrects the figures,
 * and lists what was ruled out. Then frees the outcomes. */
void diagnosis_conclude(struct diagnosis *diagnosis);

/* As the record's parts name it. */
const char *experiment_name(enum experiment_kind kind);
