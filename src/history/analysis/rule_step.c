/* The default rule. "Usual" is the worse quartile at this time of day over the past week, so a
 * path is not blamed for its evenings, nor for what it does on this day of most weeks. */
#include "history/analysis/severity.h"

#include "base/macros.h"
#include "stats/quantile.h"

#define MARGIN 1.25 /* over the usual: a fifth off a rate */
#define SPREADS 1.5 /* and Tukey's fence, for paths whose noise is wider than that */
#define RECOVERED 1.11
#define CLEARLY 1.15

enum { BAD_NEEDED = 6 }; /* of STEP_WINDOW */
enum { LEAST_HISTORY = 8, YOUNG_HISTORY = 96, MOST_A_DAY = 18, PAST_WEEKS = 3 };

struct pool {
    double values[7 * MOST_A_DAY];
    size_t count;
};

static void pool_add(struct pool *pool, const struct severities *severities, size_t from, size_t to,
                     size_t most)
{
    size_t stride = to > from ? (to - from + most - 1) / most : 1;
    size_t count = pool->count;
    for (size_t i = from; i < to; i += stride)
        pool->values[count++] = severities->values[i];
    pool->count = count;
}

/* The hour that starts at `hour` and its two neighbours, as far as they lie before `end`. */
static void pool_add_hours(struct pool *pool, const struct severities *severities, nanos hour,
                           size_t end)
{
    size_t to = severities_from(severities, hour + 2 * HOUR);
    pool_add(pool, severities, severities_from(severities, hour - HOUR), MIN(to, end), MOST_A_DAY);
}

/* False if there are too few. */
static bool pool_same_hours(struct pool *pool, const struct severities *severities, nanos hour,
                            size_t end)
{
    pool->count = 0;
    for (int day = 1; day <= 7; day++)
        pool_add_hours(pool, severities, hour - day * DAY, end);
    return pool->count >= LEAST_HISTORY;
}

/* For a series that is young, sparse or back from a gap. */
static void pool_latest(struct pool *pool, const struct severities *severities, size_t end)
{
    size_t from = severities_from(severities, severities->times[end] - 4 * WEEK);
    pool->count = 0;
    pool_add(pool, severities, MAX(from, end - MIN(end, YOUNG_HISTORY)), end, YOUNG_HISTORY);
}

static double pool_quantile(struct pool *pool, double share)
{
    return quantile(pool->values, pool->count, share);
}

static void set_limit(struct step_memory *memory, struct pool *pool)
{
    memory->usual = pool_quantile(pool, 0.75);
    double spread = memory->usual - pool_quantile(pool, 0.25);
    memory->limit = pool->count < LEAST_HISTORY
                        ? INFINITY
                        : fmax(MARGIN * memory->usual, memory->usual + SPREADS * spread);
}

/* How much worse than usual this hour of the week was, in the median of the last weeks. */
static double weekly_factor(const struct severities *severities, nanos hour, size_t end)
{
    double factors[PAST_WEEKS];
    for (int week = 0; week < PAST_WEEKS; week++) {
        nanos then = hour - (week + 1) * WEEK;
        struct pool pool = {.count = 0};
        pool_add_hours(&pool, severities, then, end);
        double seen = pool_quantile(&pool, 0.75);
        bool is_known = pool.count && pool_same_hours(&pool, severities, then, end);
        double factor = is_known ? seen / pool_quantile(&pool, 0.75) : 1;
        factors[week] = factor > RECOVERED ? factor : 1;
    }
    return quantile(factors, PAST_WEEKS, 0.5);
}

/* Most samples are far below the limit, which a day or two of the pool can prove: if a quarter of
 * the largest pool is over a level, so is the usual. */
static bool is_surely_good(struct step_memory *memory, const struct severities *severities,
                           size_t now)
{
    if (severities->times[now] < memory->sure_until && severities->values[now] <= memory->sure)
        return true;
    nanos hour = severities->times[now] / HOUR * HOUR;
    if (memory->hour == hour + HOUR)
        return false;
    double level = severities->values[now] / RECOVERED;
    struct pool pool;
    pool.count = 0;
    size_t over = 0;
    for (size_t day = 1, seen = 0; day <= 7; day++) {
        pool_add_hours(&pool, severities, hour - (nanos)day * DAY, now);
        for (; seen < pool.count; seen++)
            over += pool.values[seen] >= level;
        if (over > COUNT_OF(pool.values) / 4 + 1) {
            memory->sure_until = hour + HOUR;
            memory->sure = MARGIN * level;
            return true;
        }
    }
    return false;
}

static void weigh(struct step_memory *memory, const struct severities *severities, size_t now)
{
    memory->recent[now % STEP_WINDOW].excess = 0;
    if (is_surely_good(memory, severities, now))
        return;
    nanos hour = severities->times[now] / HOUR * HOUR;
    if (memory->hour != hour + HOUR) {
        struct pool pool;
        if (pool_same_hours(&pool, severities, hour, now))
            memory->hour = hour + HOUR;
        else /* without the bad samples that have just come */
            pool_latest(&pool, severities,
                        MAX(MIN(now, LEAST_HISTORY), now - MIN(now, STEP_WINDOW)));
        set_limit(memory, &pool);
    }
    double severity = severities->values[now];
    double factor = severity > memory->limit ? weekly_factor(severities, hour, now) : 1;
    memory->recent[now % STEP_WINDOW].usual = memory->usual * factor;
    memory->recent[now % STEP_WINDOW].excess =
        severity > memory->limit * factor ? severity / (memory->usual * factor) : 0;
}

bool step_judge(struct step_memory *memory, const struct severities *severities, size_t now,
                double least_excess, struct verdict *verdict)
{
    weigh(memory, severities, now);
    if (memory->recent[now % STEP_WINDOW].excess <= least_excess)
        return false;
    double usual[STEP_WINDOW];
    double seen[STEP_WINDOW];
    size_t bad = 0;
    for (size_t age = 0; age < STEP_WINDOW && age <= now; age++) {
        if (memory->recent[(now - age) % STEP_WINDOW].excess <= least_excess)
            continue;
        verdict->began = now - age;
        usual[bad] = memory->recent[(now - age) % STEP_WINDOW].usual;
        seen[bad++] = severities->values[now - age];
    }
    verdict->expected = quantile(usual, bad, 0.5);
    verdict->observed = quantile(seen, bad, 0.5);
    return bad >= BAD_NEEDED;
}

/* An hour that is usually bad cannot show a recovery by being as bad as ever, nor by a lucky day
 * that the fault would also allow. Such hours get a stricter limit, up to that of the best hour. */
void step_recovery(const struct severities *severities, const struct verdict *verdict,
                   double recovery[WEEK_HOURS])
{
    nanos first = severities->times[verdict->began] / HOUR * HOUR;
    double excess = verdict->observed / verdict->expected;
    double strictest = INFINITY;
    for (nanos hour = first; hour < first + DAY; hour += HOUR) {
        struct pool pool;
        if (!pool_same_hours(&pool, severities, hour, verdict->began))
            pool_latest(&pool, severities, verdict->began);
        double usual = RECOVERED * (pool.count ? pool_quantile(&pool, 0.75) : verdict->expected);
        double faulty = fmin(verdict->observed, excess * pool_quantile(&pool, 0.1)) / CLEARLY;
        strictest = fmin(strictest, fmin(usual, RECOVERED * verdict->expected));
        for (int day = 0; day < 7; day++)
            recovery[hour_of_week(hour + day * DAY)] = fmin(usual, faulty);
    }
    for (size_t i = 0; i < WEEK_HOURS; i++)
        recovery[i] = fmax(recovery[i], strictest);
}
