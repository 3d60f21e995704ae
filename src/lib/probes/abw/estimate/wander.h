/* How a curve strays from a straight line. Cross traffic adds up along it like a random walk, while
 * the error of each timestamp is undone by the next. So the covariance of neighbouring increments
 * tells the two apart. */
#pragma once

#include "probes/abw/estimate/curve.h"

enum { WANDER_MAX_INCREMENTS = 2048 };

struct wander {
    double diffusion; /* variance of the walk, in seconds squared a second */
    double error;     /* its standard error; infinite if nothing was seen */
    double noise;     /* standard deviation of one timestamp, in seconds */
};

/* Starts zeroed. */
struct increments {
    double residuals[WANDER_MAX_INCREMENTS];
    bool follows[WANDER_MAX_INCREMENTS]; /* it starts where the one before ended */
    size_t count;
    double time;
};

/* Adds the points from `from` to `to`. Time runs as the packets were sent, or if `gap` is not 0, by
 * that much a packet. */
void increments_add(struct increments *increments, const struct curve *curve, size_t from,
                    size_t to, double gap);

struct wander wander_of(const struct increments *increments, double packet_time);
