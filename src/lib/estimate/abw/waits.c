#include "estimate/abw/waits.h"

enum { MOST_STRAYS = 3 };

static const double STAMP_NOISE = 5e-6;

struct starts {
    struct point points[SAMPLES_MAX_TRAINS];
    size_t count;
    double middle; /* their mean time */
};

static double height(const struct starts *starts, size_t i, double skew)
{
    return point_delay(&starts->points[i]) - skew * (starts->points[i].sent - starts->middle);
}

static double floor_height(const struct starts *starts, double skew)
{
    double lowest = INFINITY;
    for (size_t i = 0; i < starts->count; i++)
        lowest = fmin(lowest, height(starts, i, skew));
    return lowest;
}

/* The slope of the highest line under all delays. Its height is concave in the slope. */
static double find_skew(const struct starts *starts)
{
    double low = -LARGEST_SKEW;
    double high = LARGEST_SKEW;
    for (int i = 0; i < 24; i++) {
        double third = (high - low) / 3;
        if (floor_height(starts, low + third) < floor_height(starts, high - third))
            low += third;
        else
            high -= third;
    }
    return (low + high) / 2;
}

/* Removes a point that lies far below all but a few others, which only a bad stamp can do. */
static bool drop_stray(struct starts *starts, double skew, double distance)
{
    double lowest = floor_height(starts, skew);
    size_t near = 0;
    size_t stray = 0;
    for (size_t i = 0; i < starts->count; i++) {
        near += height(starts, i, skew) < lowest + distance;
        if (point_delay(&starts->points[i]) < point_delay(&starts->points[stray]))
            stray = i;
    }
    if (near > 2 || starts->count < 12)
        return false;
    starts->points[stray] = starts->points[--starts->count];
    return true;
}

struct waits waits_count(const struct train_samples *samples, double packet_time)
{
    struct starts starts = {.count = 0};
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.points[0].position == 0 && trace_starts_evenly(&trace, packet_time)) {
            starts.points[starts.count++] = trace.points[0];
            starts.middle += (trace.points[0].sent - starts.middle) / (double)starts.count;
        }
    }
    struct waits waits = {.least_wait = 0.15 * packet_time + STAMP_NOISE};
    double skew = find_skew(&starts);
    for (int i = 0; i < MOST_STRAYS && drop_stray(&starts, skew, 2 * waits.least_wait); i++)
        skew = find_skew(&starts);
    double lowest = floor_height(&starts, skew);
    for (size_t i = 0; i < starts.count; i++)
        *(height(&starts, i, skew) > lowest + waits.least_wait ? &waits.waited : &waits.passed) +=
            1;
    /* The two that the line rests on would pass whatever the load. */
    waits.passed = fmax(0, waits.passed - 1.5);
    return waits;
}
