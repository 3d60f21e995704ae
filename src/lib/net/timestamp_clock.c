#include "net/timestamp_clock.h"

#include "net/clock.h"

#define LEAST_STEP (20 * MICROSECOND)

enum { READINGS = 3 };

/* From the quickest reading, which is the least likely to have been interrupted. */
static nanos read_distance(void)
{
    nanos distance = 0, quickest = NEVER;
    for (int i = 0; i < READINGS; i++) {
        nanos began = clock_monotonic();
        nanos wall = clock_wall();
        nanos took = clock_monotonic() - began;
        if (took < quickest) {
            quickest = took;
            distance = wall - began - took / 2;
        }
    }
    return distance;
}

void timestamp_clock_init(struct timestamp_clock *clock)
{
    nanos distance = read_distance();
    *clock = (struct timestamp_clock){.ahead = distance, .before = distance, .stepped_at = NEVER};
}

/* Holding on to one distance keeps the noise of reading it out of the times. */
nanos timestamp_clock_follow(struct timestamp_clock *clock)
{
    nanos began = clock_monotonic();
    nanos expected = clock_wall() - clock->ahead;
    nanos now = clock_monotonic();
    if (expected >= began - LEAST_STEP && expected <= now + LEAST_STEP)
        return now;
    if (!clock->timestamps_lag)
        clock->before = clock->ahead;
    clock->ahead = read_distance();
    clock->stepped_at = now;
    return now;
}

bool timestamp_clock_convert(struct timestamp_clock *clock, nanos timestamp, nanos earliest,
                             nanos latest, nanos *time)
{
    nanos by_new = timestamp - clock->ahead, by_old = timestamp - clock->before;
    bool new_fits = by_new >= earliest && by_new <= latest;
    bool old_fits = by_old >= earliest && by_old <= latest;
    if (new_fits != old_fits)
        clock->timestamps_lag = old_fits && (clock->timestamps_lag || by_old > clock->stepped_at);
    *time = new_fits && !(old_fits && clock->timestamps_lag) ? by_new : by_old;
    return new_fits || old_fits;
}
