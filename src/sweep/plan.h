/* What a sweep measures: the probe, its fixed options and the grid. */
#pragma once

#include "base/json.h"
#include "plot/plot.h"
#include "probes/job.h"
#include "record/record.h"
#include "sweep/grid.h"

enum { PLAN_FORMAT = 1, PLAN_MAX_REPEAT = 100, PLAN_MAX_PAIRS = 16 };

/* A probe that can be swept. */
struct subject {
    const char *probe;
    enum key key;     /* of its main figure, in a direction or else in the record */
    const char *knob; /* what is tuned beside the streams, if anything */
};

static inline enum quantity subject_quantity(const struct subject *subject)
{
    return key_quantity(key_path(subject->key));
}

/* NULL if there is none. */
const struct subject *subject_find(const char *probe);

struct plan {
    const struct subject *subject;
    struct grid grid;
    json_t *options; /* [name, value or null] for every cell */
    json_t *pairs;   /* [source, target]; empty for a sweep from this host */
    size_t repeat;
    bool total_window;
    char group[40];
};

void plan_init(struct plan *plan, const struct subject *subject);
void plan_free(struct plan *plan);

void plan_add_option(struct plan *plan, const char *name, const char *value);

/* The last value given, or NULL. */
const char *plan_option(const struct plan *plan, const char *name);

/* Whether the option is given or varied; false for NULL. */
bool plan_sets(const struct plan *plan, const char *name);

/* Takes "NAME=LIST". A name that the probe lacks is refused unless `has_hook`. */
bool plan_vary(struct plan *plan, const char *argument, bool has_hook, struct failure *failure);

/* Takes "SRC,DST". */
bool plan_add_pair(struct plan *plan, const char *argument, struct failure *failure);

/* Whether the axis means nothing to the probe, and is only passed to --before-cell. */
bool plan_is_users_own(const struct plan *plan, const char *name);

/* The probe's options for one point, in the shape of plan->options. */
json_t *plan_point_options(const struct plan *plan, size_t point, bool is_ipv6);

/* The same as a job, checked as the probe would. Call job_free after a failure too. */
bool plan_point_job(const struct plan *plan, size_t point, bool is_ipv6, struct job *job,
                    struct failure *failure);

/* Refuses an empty or oversized grid, and one with a point that the probe would refuse. */
bool plan_validate(const struct plan *plan, struct failure *failure);

size_t plan_cells(const struct plan *plan);

/* The far end, or the pairs, for a heading. */
struct label plan_title(const struct plan *plan);

/* ---- As stored; in plan_json.c ---- */

json_t *plan_to_json(const struct plan *plan);

/* Call plan_free after a failure too. The message continues a sentence about the file. */
bool plan_from_json(struct plan *plan, const json_t *stored, struct failure *failure);

/* What keeps the cells of one plan from standing for those of the other, or NULL. */
const char *plan_difference(const struct plan *one, const struct plan *other);
