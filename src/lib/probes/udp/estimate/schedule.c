#include "probes/udp/estimate/schedule.h"

#define CATCH_UP_SPEED 1.5
#define MOST_DEBT ((double)(100 * MILLISECOND))
/* An ordinary late wake-up, which is made up at once. */
#define TOLERANCE ((double)(100 * MICROSECOND))

static void plan_next(struct schedule *schedule)
{
    double duration = (double)schedule->duration;
    if (!schedule->poisson) {
        schedule->planned = duration * (double)schedule->taken / (double)schedule->total;
    } else if (schedule->taken < schedule->total) {
        /* The earliest of the remaining events, each uniform in the remaining time. */
        double remaining = (double)(schedule->total - schedule->taken);
        double share = -expm1(-random_exponential(&schedule->random, 1) / remaining);
        schedule->planned += (duration - schedule->planned) * share;
    }
}

void schedule_init(struct schedule *schedule, uint64_t total, nanos duration, bool poisson,
                   uint64_t seed)
{
    *schedule = (struct schedule){
        .total = total, .duration = duration, .poisson = poisson, .random = {seed}};
    plan_next(schedule);
}

nanos schedule_due(const struct schedule *schedule)
{
    return (nanos)fmax(schedule->planned + schedule->slip, schedule->earliest);
}

void schedule_advance(struct schedule *schedule, uint64_t count, nanos now)
{
    double before = schedule->planned;
    for (uint64_t step = schedule->poisson ? 1 : count; count > 0; count -= step) {
        schedule->taken += step;
        plan_next(schedule);
    }
    schedule->slip = fmax(schedule->slip, (double)now - before - MOST_DEBT);
    schedule->earliest = fmax(schedule->earliest, (double)now - TOLERANCE) +
                         (schedule->planned - before) / CATCH_UP_SPEED;
}
