#include "probes/udp/estimate/transit.h"

#include "base/macros.h"

void transit_add(struct transit *transit, nanos time)
{
    if (transit->above.count == 0)
        transit->first = time;
    nanos distance = nanos_between(transit->first, time);
    if (distance >= 0)
        delay_histogram_add(&transit->above, distance);
    else
        delay_histogram_add(&transit->below, -MAX(distance, -NEVER));
}

double transit_quantile(const struct transit *transit, double share)
{
    double below = (double)transit->below.count;
    double above = (double)transit->above.count;
    if (below + above < 2)
        return NAN;
    double first = nanos_to_seconds(transit->below.most);
    double rank = share * (below + above - 1);
    if (share >= 1)
        return first + nanos_to_seconds(transit->above.most);
    if (rank >= below)
        return first +
               delay_histogram_quantile(&transit->above, (rank - below) / fmax(above - 1, 1));
    double from_first = fmax(1 - rank / fmax(below - 1, 1), 0);
    return fmax(first - delay_histogram_quantile(&transit->below, from_first), 0);
}
