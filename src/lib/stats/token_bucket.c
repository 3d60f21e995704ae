#include "stats/token_bucket.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_LIMITED = 8,
    FEWEST_PACKETS = 4,   /* that a bucket holds */
    MOST_DEFICITS = 1024, /* a sample of them gives their quantiles */
    REFINEMENTS = 2,
};

/* Of the bucket's size: the deficits at which it holds packets back may differ by this much, since
 * timers are coarse and a little other traffic takes tokens too. */
static const double MOST_SCATTER = 0.25;

/* What a round trip varies by with no queue: seconds for the hosts, and a share for the path. */
static const double HOST_JITTER = 0.001;
static const double PATH_JITTER = 0.01;

/* Which limited packets show the rate, and which stretches between them. */
struct selection {
    double longest; /* silence: in a longer one the bucket may have overflowed */
    double rate,
        least; /* if given, the deficit at this rate must reach `least`, and not fall to 0 */
};

/* What passed from one limited packet to a later one. */
static double rate_while_limited(const struct bucket_event *events, size_t count,
                                 struct selection selection)
{
    double bytes = 0;
    double seconds = 0;
    double pending = 0;
    double since = NAN;
    double deficit = 0;
    for (size_t i = 0; i < count; i++) {
        double silence = i > 0 ? events[i].time - events[i - 1].time : 0;
        deficit -= selection.rate * silence;
        if (silence > selection.longest || deficit < 0)
            since = NAN;
        deficit = fmax(deficit, 0) + events[i].bytes;
        pending += events[i].bytes;
        if (!events[i].limited || deficit < selection.least)
            continue;
        bytes += isnan(since) ? 0 : pending;
        seconds += isnan(since) ? 0 : events[i].time - since;
        since = events[i].time;
        pending = 0;
    }
    return bytes / seconds;
}

struct replay {
    double low, high; /* the deficits at limited packets, less a tenth of them at each end */
    double most;      /* the largest deficit of all */
    double shown;     /* the most bytes between two limited packets with the bucket never full */
};

/* `shown` counts only between limited packets whose deficits are those of `usual`, if given. */
static struct replay replay(const struct bucket_event *events, size_t count, size_t limited,
                            double rate, const struct replay *usual)
{
    struct replay result = {.most = 0};
    double deficits[MOST_DEFICITS];
    size_t kept = 0;
    size_t seen = 0;
    double deficit = 0;
    double since_limited = NAN;
    for (size_t i = 0; i < count; i++) {
        deficit -= i > 0 ? rate * (events[i].time - events[i - 1].time) : 0;
        since_limited = deficit > 0 ? since_limited + events[i].bytes : NAN;
        deficit = fmax(deficit, 0) + events[i].bytes;
        result.most = fmax(result.most, deficit);
        if (!events[i].limited)
            continue;
        if (usual && deficit >= usual->low && deficit <= usual->high) {
            since_limited = fmax(since_limited, 0);
            result.shown = fmax(result.shown, since_limited);
        }
        if (seen++ % (limited / MOST_DEFICITS + 1) == 0)
            deficits[kept++] = deficit;
    }
    result.low = quantile(deficits, kept, 0.1);
    result.high = quantile(deficits, kept, 0.9);
    return result;
}

/* Bursts that are all alike fit any rate that refills the bucket between them. */
static bool is_only_rate(const struct bucket_event *events, size_t count, size_t limited,
                         double rate, double scatter, double packet)
{
    static const double factors[] = {0.75, 1.33, 2, 4};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        struct replay other = replay(events, count, limited, factors[i] * rate, NULL);
        if (other.low >= FEWEST_PACKETS * packet && other.high - other.low < 1.5 * scatter + packet)
            return false;
    }
    return true;
}

/* Replaces `best` if this rate fits better. Returns the bucket's size at this rate either way. */
static double try_rate(const struct bucket_event *events, size_t count, size_t limited, double rate,
                       double packet, struct token_bucket *best)
{
    struct replay fit = replay(events, count, limited, rate, NULL);
    double allowed = fmax(MOST_SCATTER * fit.high, 2 * packet);
    if (fit.low < FEWEST_PACKETS * packet || fit.most - fit.low > allowed + packet)
        return fit.high;
    fit = replay(events, count, limited, rate, &fit);
    double error = fmax(fit.high - fit.low, packet) / fit.shown;
    if (error < best->error &&
        is_only_rate(events, count, limited, rate, fit.high - fit.low, packet))
        *best = (struct token_bucket){true, 8 * rate, fit.high, error};
    return fit.high;
}

struct token_bucket token_bucket_fit(const struct bucket_event *events, size_t count)
{
    struct token_bucket best = {false, NAN, NAN, 1.0 / BUCKET_LEVERAGE};
    size_t limited = 0;
    double packet = 0;
    for (size_t i = 0; i < count; i++) {
        limited += events[i].limited;
        packet = fmax(packet, events[i].bytes);
    }
    if (limited < FEWEST_LIMITED)
        return best;
    double span = events[count - 1].time - events[0].time;
    double previous = NAN;
    /* Which silences let the bucket overflow depends on its size, so each length is tried. */
    for (int halvings = 0; ldexp(span, -halvings) > span / (double)(count * count); halvings++) {
        double rate =
            rate_while_limited(events, count, (struct selection){ldexp(span, -halvings), 0, 0});
        if (!(rate > 0))
            break;
        if (rate == previous)
            continue;
        previous = rate;
        /* A stray loss before the bucket was empty makes its first burst count as rate. */
        for (int tries = 0; tries <= REFINEMENTS && rate > 0 && isfinite(rate); tries++) {
            double size = try_rate(events, count, limited, rate, packet, &best);
            rate = rate_while_limited(events, count, (struct selection){INFINITY, rate, size / 2});
        }
    }
    return best;
}

/* The times that the bucket, at this rate, went from full to holding a packet back. */
static size_t count_exhaustions(const struct bucket_event *events, size_t count, double rate,
                                double size)
{
    size_t exhaustions = 0;
    double deficit = 0;
    bool was_full = true;
    for (size_t i = 0; i < count; i++) {
        deficit -= i > 0 ? rate * (events[i].time - events[i - 1].time) : 0;
        was_full |= deficit <= 0;
        deficit = fmax(deficit, 0) + events[i].bytes;
        bool is_empty = events[i].limited && deficit >= size;
        exhaustions += is_empty && was_full;
        was_full &= !is_empty;
    }
    return exhaustions;
}

struct token_bucket token_bucket_fit_bursts(const struct bucket_event *events, size_t count)
{
    enum { STEPS_TO_DOUBLE = 12, STEPS = 12 * STEPS_TO_DOUBLE, FEWEST_EXHAUSTIONS = 4 };
    const struct token_bucket none = {false, NAN, NAN, NAN};
    size_t limited = 0;
    double packet = 0;
    double bytes = 0;
    for (size_t i = 0; i < count; i++) {
        limited += events[i].limited;
        packet = fmax(packet, events[i].bytes);
        bytes += events[i].bytes;
    }
    if (limited < FEWEST_LIMITED || events[count - 1].time <= events[0].time)
        return none;
    const double mean = bytes / (events[count - 1].time - events[0].time);
    struct replay fits[STEPS];
    double scatter[STEPS];
    int steps = 0;
    int best = 0;
    for (; steps < STEPS; steps++) {
        fits[steps] =
            replay(events, count, limited, mean * exp2((double)steps / STEPS_TO_DOUBLE), NULL);
        if (fits[steps].low < FEWEST_PACKETS * packet)
            break;
        scatter[steps] = fits[steps].most - fits[steps].low;
        best = scatter[steps] < scatter[best] ? steps : best;
    }
    /* Half the bucket must have passed at four times its rate, which no link of about that rate
     * allows; a faster link's queue fits best at that link's own rate. */
    int fourfold = best + 2 * STEPS_TO_DOUBLE;
    if (fourfold >= steps || fits[fourfold].low < fits[best].low / 2 ||
        scatter[best] > fits[best].high / BUCKET_LEVERAGE)
        return none;
    int furthest = 1;
    for (int i = 0; i < steps; i++)
        if (scatter[i] < 1.5 * scatter[best] + packet)
            furthest = MAX(furthest, abs(i - best));
    double rate = mean * exp2((double)best / STEPS_TO_DOUBLE);
    if (furthest > STEPS_TO_DOUBLE ||
        count_exhaustions(events, count, rate, fits[best].low) < FEWEST_EXHAUSTIONS)
        return none;
    return (struct token_bucket){true, 8 * rate, fits[best].high,
                                 exp2((double)furthest / STEPS_TO_DOUBLE) - 1};
}

bool token_bucket_is_policer(const struct token_bucket *bucket, double min_rtt, double rise)
{
    double rate = bucket->rate_bps / 8;
    double noise = HOST_JITTER + PATH_JITTER * min_rtt;
    return bucket->found && rise < fmin(noise, MOST_SCATTER * bucket->bytes / rate);
}
