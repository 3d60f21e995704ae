#include "history/analysis/burden.h"

/* A rise of a quarter in the burden must also be one that matters: these make it at least half a
 * millisecond of delay, or 1% of loss. */
#define DELAY_FLOOR_S 0.002
#define LOSS_FLOOR 0.04
#define TINY 1e-100

static double floor_of(enum watched watched)
{
    if (watched == WATCH_DELAY)
        return DELAY_FLOOR_S;
    return watched == WATCH_LOSS ? LOSS_FLOOR : TINY;
}

double burden_of(enum watched watched, double value)
{
    double burden = (value > 0 ? value : 0) + floor_of(watched);
    return watched == WATCH_RATE ? 1 / burden : burden;
}

double value_of(enum watched watched, double burden)
{
    double value = (watched == WATCH_RATE ? 1 / burden : burden) - floor_of(watched);
    return value > 1000 * TINY ? value : 0;
}

size_t burdens_from(const struct burdens *burdens, nanos time)
{
    size_t low = 0;
    for (size_t high = burdens->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (burdens->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
