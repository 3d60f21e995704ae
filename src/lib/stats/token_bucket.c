#include "stats/token_bucket.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <math.h>

enum {
    FEWEST_LIMITED = 8,
    FEWEST_PACKETS = 4,  /* that a bucket holds */
    MOST_DEFICITS = 1024, /* a sample of them gives their quantiles */
    /* The bytes that show the rate must be this many times what the deficits scatter by, which
     * bounds the rate's error to the inverse. */
    LEVERAGE = 8,
};

/* Of the bucket's size: the deficits at which it holds packets back may differ by this much, since
 * timers are coarse and a little other traffic takes tokens too. */
static const double MOST_SCATTER = 0.25;

/* What passed from one limited packet to a later one, where no silence longer than `longest` lies
 * between them: in a silence the bucket may have overflowed. */
static double rate_while_limited(const struct bucket_event *events, size_t count, double longest)
{
    double bytes = 0;
    double seconds = 0;
    double pending = 0;
    double since = NAN;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && events[i].time - events[i - 1].time > longest)
            since = NAN;
        pending += events[i].bytes;
        if (!events[i].limited)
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

struct token_bucket token_bucket_fit(const struct bucket_event *events, size_t count)
{
    struct token_bucket best = {false, NAN, NAN, 1.0 / LEVERAGE};
    size_t limited = 0;
    double packet = 0;
    for (size_t i = 0; i < count; i++) {
        limited += events[i].limited;
        packet = fmax(packet, events[i].bytes);
    }
    if (limited < FEWEST_LIMITED)
        return best;
    double span = events[count - 1].time - events[0].time;
    /* Which silences let the bucket overflow depends on its size, so each length is tried. */
    for (int halvings = 0; ldexp(span, -halvings) > span / (double)(count * count); halvings++) {
        double rate = rate_while_limited(events, count, ldexp(span, -halvings));
        if (!(rate > 0))
            break;
        struct replay fit = replay(events, count, limited, rate, NULL);
        fit = replay(events, count, limited, rate, &fit);
        double allowed = fmax(MOST_SCATTER * fit.high, 2 * packet);
        double error = fmax(fit.high - fit.low, packet) / fit.shown;
        if (fit.low >= FEWEST_PACKETS * packet && fit.most - fit.low <= allowed + packet &&
            error < best.error && is_only_rate(events, count, limited, rate, fit.high - fit.low, packet))
            best = (struct token_bucket){true, 8 * rate, fit.high, error};
    }
    return best;
}
