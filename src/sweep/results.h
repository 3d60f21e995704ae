/* A sweep's cells, boiled down to figures for each point. Unknown is NAN. */
#pragma once

#include "sweep/plan.h"

/* With both directions, rates and counts add up, and the others are the worse of the two. */
enum figure {
    FIGURE_MAIN, /* the subject's */
    FIGURE_STREAMS,
    FIGURE_WINDOW,  /* asked for each stream */
    FIGURE_OFFERED, /* by all streams */
    FIGURE_LOSS,
    FIGURE_IDLE_RTT,
    FIGURE_ADDED_RTT, /* what other traffic suffers */
    FIGURE_ADDED_LOSS,
    FIGURE_SMOOTHED_RTT,
    FIGURE_CONGESTION_EVENTS, /* a second */
    FIGURE_SENDER_CPU,
    FIGURE_RECEIVER_CPU,
    FIGURES
};

enum remark {
    REMARK_CLAMPED = 1,
    REMARK_HOST_LIMITED = 2,
    REMARK_UNSETTLED = 4,
    REMARK_WINDOW_LIMITED = 8,
    REMARK_UNSTEADY = 16, /* the repeats differ by more than a tenth */
    REMARK_SMALLER_MSS = 32,
    REMARK_SENT_LESS = 64, /* than was asked, though the path was the limit all the same */
};

enum cell_state { CELL_MISSING, CELL_FAILED, CELL_MEASURED };

struct cell {
    enum cell_state state;
    double figures[FIGURES];
    unsigned remarks;
};

struct summary {
    size_t measured, failed;
    double mean[FIGURES], least[FIGURES], most[FIGURES];
    double spread;    /* the main figure's standard deviation */
    unsigned remarks; /* of any repeat */
};

/* A variant is the points that differ only in the streams and the knob, and goes by the first. */
struct results {
    const struct plan *plan;
    const struct grid_axis *streams, *knob; /* NULL unless they are tuned */
    size_t points;
    struct cell *cells; /* repeat * points + point */
    struct summary *summaries;
};

bool results_init(struct results *results, const struct plan *plan, struct failure *failure);
void results_free(struct results *results);

/* Marks a record as that cell of the plan. */
void record_mark_cell(json_t *record, const struct plan *plan, size_t cell);

/* A marked record counts unless its cell has been measured already. False if it is no cell of this
 * sweep. */
bool results_add(struct results *results, const json_t *record);

size_t results_count(const struct results *results, enum cell_state state);

bool is_variant(const struct results *results, size_t point);
struct label variant_label(const struct results *results, size_t variant);
size_t variant_point(const struct results *results, size_t variant, size_t streams, size_t knob);
