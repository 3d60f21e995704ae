/* The plateau rule of SLAC's IEPM-BW, and the rule of RIPE's Test Traffic Measurements. */
#include "history/analysis/severity.h"

#include "base/macros.h"
#include "stats/quantile.h"

#define PLATEAU_HISTORY (5 * DAY)
#define PLATEAU_TRIGGER (6 * HOUR)
#define PLATEAU_DEVIATIONS 2
#define PLATEAU_CHANGE 0.33
#define TTM_HISTORY (30 * DAY)
#define TTM_RECENT (HOUR / 2)

enum { LEAST_TRIGGER = 3, LEAST_HISTORY = 8, MOST_POOLED = 2048 };

/* In its own unit, but signed so that higher is worse. */
static double signed_value(const struct severities *severities, size_t index)
{
    double value = value_of(severities->watched, severities->values[index]);
    return severities->watched == WATCH_RATE ? -value : value;
}

static void move_history(struct plateau_memory *memory, const struct severities *severities,
                         size_t index, bool is_in)
{
    if (memory->is_history[index] == is_in)
        return;
    double value = signed_value(severities, index);
    memory->is_history[index] = is_in;
    memory->count = is_in ? memory->count + 1 : memory->count - 1;
    memory->sum += is_in ? value : -value;
    memory->squares += (is_in ? value : -value) * value;
}

/* The triggers are the samples from `trigger_from` on that are not history. They join it. */
static double absorb_triggers(struct plateau_memory *memory, const struct severities *severities,
                              size_t now)
{
    double before = memory->sum;
    for (size_t i = memory->trigger_from; i <= now; i++)
        move_history(memory, severities, i, true);
    double mean = (memory->sum - before) / (double)memory->trigger_count;
    memory->trigger_count = 0;
    return mean;
}

static void drop_oldest_trigger(struct plateau_memory *memory)
{
    if (memory->trigger_count > 0 && --memory->trigger_count > 0)
        while (memory->is_history[++memory->trigger_from])
            continue;
}

bool plateau_judge(struct plateau_memory *memory, const struct severities *severities, size_t now,
                   double least_excess, struct verdict *verdict)
{
    nanos time = severities->times[now];
    for (; severities->times[memory->oldest] < time - PLATEAU_HISTORY; memory->oldest++) {
        if (memory->oldest == memory->trigger_from)
            drop_oldest_trigger(memory);
        move_history(memory, severities, memory->oldest, false);
    }
    double count = (double)memory->count;
    double mean = memory->sum / count;
    double deviation = sqrt(fmax(0, memory->squares / count - mean * mean));
    nanos span = time - severities->times[memory->oldest];
    if (span < DAY || memory->count < LEAST_HISTORY ||
        signed_value(severities, now) <=
            mean + PLATEAU_DEVIATIONS * deviation + 1e-9 * fabs(mean)) {
        move_history(memory, severities, now, true);
        drop_oldest_trigger(memory);
        return false;
    }
    if (memory->trigger_count++ == 0)
        memory->trigger_from = now;
    double full = (double)(now - memory->oldest) * (double)PLATEAU_TRIGGER / (double)span;
    if ((double)memory->trigger_count < fmax(LEAST_TRIGGER, round(full)))
        return false;
    double level = absorb_triggers(memory, severities, now);
    *verdict = (struct verdict){memory->trigger_from, severity_of(severities->watched, fabs(mean)),
                                severity_of(severities->watched, fabs(level))};
    return level - mean > PLATEAU_CHANGE * fabs(mean) &&
           verdict->observed > least_excess * verdict->expected;
}

static double quantile_between(const struct severities *severities, size_t from, size_t to,
                               double share)
{
    double pool[MOST_POOLED];
    size_t count = MIN(to - from, MOST_POOLED);
    for (size_t i = 0; i < count; i++)
        pool[i] = severities->values[from + i * (to - from) / count];
    return quantile(pool, count, share);
}

bool ttm_judge(struct ttm_memory *memory, const struct severities *severities, size_t now,
               double least_excess, struct verdict *verdict)
{
    nanos midnight = severities->times[now] / DAY * DAY;
    if (memory->day != midnight + DAY) {
        size_t from = severities_from(severities, midnight - TTM_HISTORY);
        size_t to = severities_from(severities, midnight);
        bool is_known = to - from >= LEAST_HISTORY && severities->times[from] <= midnight - DAY;
        memory->day = midnight + DAY;
        memory->limit = is_known ? quantile_between(severities, from, to, 0.95) : INFINITY;
    }
    double limit = memory->limit * fmax(1, least_excess);
    if (severities->values[now] <= limit)
        return false;
    size_t from = severities_from(severities, severities->times[now] - TTM_RECENT);
    *verdict =
        (struct verdict){from, memory->limit, quantile_between(severities, from, now + 1, 0.05)};
    return verdict->observed > limit;
}
