/* What the alarm rules share. They see every metric as a severity: a positive figure that is worse
 * the higher it is, and whose ratios matter. */
#pragma once

#include "history/analysis/alarms.h"

/* The samples that say something about the path. */
struct severities {
    nanos *times;
    double *values;
    size_t count;
    enum watched watched;
    size_t *hour_starts; /* for each hour from the first sample's to the last's, its first sample */
};

/* Takes the samples that are fit to judge. False if memory ran out. Free them then too. */
bool severities_take(struct severities *severities, const struct samples *samples,
                     enum watched watched);
void severities_free(struct severities *severities);

/* Each is the other's inverse. */
double severity_of(enum watched watched, double value);
double value_of(enum watched watched, double severity);

/* The first sample at or after `time`. Quickest for the start of an hour. */
size_t severities_from(const struct severities *severities, nanos time);

/* A rule's case for an alarm. */
struct verdict {
    size_t began;
    double expected, observed;
};

/* Each rule is asked about every sample in turn, from some time before those to be judged. Its
 * memory starts zeroed. `least_excess` is the ratio to the usual below which a sample is only the
 * event of an earlier alarm going on. */
enum { STEP_WINDOW = 8 };

struct step_memory {
    nanos hour; /* the end of the one that `usual` and `limit` are for */
    double usual, limit;
    nanos sure_until; /* before then, no severity up to `sure` is over the limit */
    double sure;
    struct {
        double usual, excess; /* no excess unless the sample is bad */
    } recent[STEP_WINDOW];
};
bool step_judge(struct step_memory *memory, const struct severities *severities, size_t now,
                double least_excess, struct verdict *verdict);

/* The severity threshold for each hour of the week, from the samples before the alarm. */
void step_recovery(const struct severities *severities, const struct verdict *verdict,
                   double recovery[WEEK_HOURS]);

struct plateau_memory {
    bool *is_history; /* for each sample; the caller's */
    size_t oldest, count;
    double sum, squares;
    size_t trigger_from, trigger_count;
};
bool plateau_judge(struct plateau_memory *memory, const struct severities *severities, size_t now,
                   double least_excess, struct verdict *verdict);

struct ttm_memory {
    nanos day; /* the end of the one that `limit` is for */
    double limit;
};
bool ttm_judge(struct ttm_memory *memory, const struct severities *severities, size_t now,
               double least_excess, struct verdict *verdict);
