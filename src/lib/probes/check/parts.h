/* Runs other engines as the parts of one measurement: over one control connection, on one turn in
 * the queue, and so that one's failure leaves the session fit for the next. */
#pragma once

#include "probes/job.h"

enum { PART_OPTIONS = 12 };

struct part {
    const struct engine *engine;
    enum direction direction; /* DIRECTIONS for all that the check measures */
    const char *purpose;      /* optional: why an engine runs that the figures do not come from */
    bool has_own_connection;  /* so that its settings can lead it to another address */
    struct {
        const char *name;
        char value[32];
    } options[PART_OPTIONS];
    size_t option_count;
};

/* Starts with the first four members set. */
struct parts {
    const struct job *job;
    struct session *session;
    json_t *record;
    nanos began; /* monotonic */

    bool alone; /* there is no sonded */
    bool udp_blocked;
    const char *stopped;  /* why no more can run, or NULL */
    struct failure first; /* the check's own outcome */
};

void part_set(struct part *part, const char *option, const char *format, ...) PRINTF_LIKE(3);

/* Lists the part in the record's "parts", and returns its own record, which the caller owns; NULL
 * if it did not run. A part with a purpose does not fail the check. */
json_t *parts_run(struct parts *parts, const struct part *part);

void parts_skip(struct parts *parts, const struct part *part, const char *reason);

/* Forgets the last part, for another try in a different way. */
void parts_retract(struct parts *parts);

/* Whether the check measures this direction. */
static inline bool parts_measure(const struct parts *parts, enum direction direction)
{
    return direction == REVERSE || !job_settings(parts->job)->reverse;
}
