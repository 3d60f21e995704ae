/* What spoils trains, other than the load: hosts that pause, clocks that step, queues that fill. */
#pragma once

#include "estimate/abw/batching.h"

struct faults {
    double packet_time;  /* seconds, at the capacity */
    double usual_jump;   /* of the delay from one packet to the next: few are larger */
    double largest_jump; /* that is taken for other traffic */
    bool hosts_pause;
    double queue_limit; /* the rise at which a queue overflows; infinite if none did */
};

struct faults faults_survey(const struct train_samples *samples, const struct batching *batching,
                            double packet_time);

/* The first points of the latest trains. Starts zeroed. */
struct recent_delays {
    struct point points[5];
    size_t count;
};

/* How long a pause held up the start of this train, which comes next; 0 if none did. */
double faults_late_start(const struct faults *faults, struct recent_delays *recent,
                         const struct trace *trace);

/* The first point from `i` on that was sent after a hold-up of point `i` had ended. Those before it
 * travelled in one bunch, with no other traffic between them. */
size_t faults_skip_held(const struct trace *trace, size_t i, double held);

/* Shortens a train that filled a queue. */
void faults_cut_overflow(const struct faults *faults, struct trace *trace);

/* Whether a pause or a step came between point `i - 1` and point `i`. */
bool faults_break_at(const struct faults *faults, const struct trace *trace, size_t i);

/* Breaks per point. Where long pauses are common, so are those too short to be seen. */
double faults_break_share(const struct faults *faults, const struct trace *trace);

/* Moves the ends of an unbroken piece of a train inwards, past what a pause left behind. */
void faults_trim(const struct faults *faults, const struct trace *trace, size_t *from, size_t *to);
