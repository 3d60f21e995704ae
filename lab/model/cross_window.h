/* Self-clocked cross traffic, like TCP flows with a fixed window: a clump is sent again one round
 * trip after it has left the hop. Flows with one round trip act as one, so there is one window for
 * all. Times are in seconds. */
#pragma once

#include "base/random.h"
#include "model/path_spec.h"

enum { WINDOW_MAX_CLUMPS = 1024 }; /* a larger window gets larger clumps */

struct cross_window {
    double due[WINDOW_MAX_CLUMPS]; /* a ring of arrival times, which rise from `next` on */
    size_t count, next;
    size_t clump_length;
    double rtt;
};

void cross_window_init(struct cross_window *window, const struct hop_spec *hop,
                       struct random *random, double start);

/* The clump at `next` left the hop at `departure`, or was dropped if that is NAN. */
void cross_window_acknowledge(struct cross_window *window, double departure);

/* The share of the hop that the flows take when they have it to themselves. */
double cross_window_load(const struct hop_spec *hop);
