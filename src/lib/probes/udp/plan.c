#include "probes/udp/plan.h"

uint64_t udp_plan_count(const struct udp_plan *plan)
{
    uint64_t round = plan->length * plan->streams;
    if (plan->bytes)
        return (plan->bytes + round - 1) / round;
    double count = plan->rate_bps * nanos_to_seconds(plan->time) / (8 * (double)plan->length);
    return plan->rate_bps > 0 && count < (double)LEDGER_LIMIT ? (uint64_t)fmax(count + 0.5, 1)
                                                              : LEDGER_LIMIT;
}

double udp_plan_frequency(const struct udp_plan *plan)
{
    return plan->rate_bps > 0 ? plan->rate_bps * (double)plan->streams / (8 * (double)plan->length)
                              : INFINITY;
}

nanos udp_plan_duration(const struct udp_plan *plan)
{
    double seconds = (double)(udp_plan_count(plan) * plan->streams) / udp_plan_frequency(plan);
    return nanos_from_seconds(fmin(seconds, nanos_to_seconds(NEVER / 2)));
}
