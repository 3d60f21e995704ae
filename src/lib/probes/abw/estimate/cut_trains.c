#include "probes/abw/estimate/cut_trains.h"

#include "base/macros.h"
#include "stats/quantile.h"

/* Packets. A shorter head may have waited for tokens from its start. */
enum { SHORTEST_HEAD = 4 };

/* Of a train. Random loss and a brief overflow take less. */
static const double HEAVY_LOSS = 0.2;
/* A chance that none of some dozen trains should meet. */
static const double UNLIKELY = 1e-4;

/* From the first arrival, until the last or until the end of a tail that was lost whole. */
static double delivered_bps(const struct curve *curve, double step)
{
    size_t last = curve->count - 1;
    double time = fmax(curve->points[last].arrived - curve->points[0].arrived - step,
                       mean_send_gap(curve, 0, last) * (double)(curve->train->count - 1));
    return train_bits(curve->train) * (double)curve->count / time;
}

/* The head arrives at the pace of the slowest link, which may be in front of the bucket or behind
 * it. Its second half may have waited for tokens. */
static double trial_bps(const struct curve *curve, size_t head)
{
    double passed = (double)(curve->count - head + 1) / (double)(curve->train->count - head);
    double offered_gap = mean_send_gap(curve, 0, curve->count - 1);
    double gap =
        fmax(mean_arrival_gap(curve, 0, head / 2), offered_gap / fmin(TRIAL_OVERLOAD * passed, 1));
    return train_bits(curve->train) / gap;
}

/* A link that drops a share of a train still gives it that share of its capacity, and a policer far
 * less. NAN unless the second half shows that. */
static double policed_tail_bps(const struct curve *curve, size_t head, double capacity_bps)
{
    const struct train *train = curve->train;
    size_t half = train->count / 2;
    size_t passed = 0;
    for (size_t i = 0; i < curve->count; i++)
        passed += curve->points[i].position >= train->count - half;
    double share = (double)passed / (double)half;
    double bps = share * train_bits(train) / mean_send_gap(curve, 0, curve->count - 1);
    bool may_be_random = share > 1 - HEAVY_LOSS || pow(share, (double)head) > UNLIKELY;
    /* Long bursts overflow a short queue at any rate. */
    bool is_smooth = 2 * train->burst <= head && !train->socket_dropped;
    return passed >= ENOUGH_STEPS && is_smooth && !may_be_random &&
                   bps < (1 - share) * capacity_bps / MOST_STRETCH
               ? bps
               : NAN;
}

static double agreed_tail_bps(const struct train_samples *samples, size_t head, double capacity_bps)
{
    double rates[SAMPLES_MAX_TRAINS];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_PACED));
         head && curve_next(&walk, &curve);) {
        rates[count] = policed_tail_bps(&curve, head, capacity_bps);
        count += isfinite(rates[count]) != 0;
    }
    bool agree =
        count > 1 && quantile(rates, count, 0.25) > NEARLY * NEARLY * quantile(rates, count, 0.75);
    return agree ? quantile(rates, count, 0.5) : NAN;
}

struct cut_trains cut_trains_find(const struct train_samples *samples, double step,
                                  double capacity_bps)
{
    struct cut_trains cut = {.trial_bps = INFINITY, .delivered_bps = INFINITY};
    double passed_bps = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        size_t head = 0;
        while (head < curve.count && curve.points[head].position == head)
            head++;
        bool is_cut = (double)curve.lost > HEAVY_LOSS * (double)curve.train->count;
        if (!is_cut && cut.head && head > 2 * cut.head)
            passed_bps =
                fmax(passed_bps, train_bits(curve.train) / mean_send_gap(&curve, 0, head - 1));
        if (!is_cut || head < 2)
            continue;
        cut.head = MAX(cut.head, head);
        if (curve.lost >= ENOUGH_STEPS)
            cut.delivered_bps = fmin(cut.delivered_bps, delivered_bps(&curve, step));
        if (head >= SHORTEST_HEAD)
            cut.trial_bps = fmin(cut.trial_bps, trial_bps(&curve, head));
    }
    /* A trial that was not cut was too slow to keep the bucket empty. */
    cut.trial_bps = fmax(cut.trial_bps, fmin(TRIAL_OVERLOAD * passed_bps, capacity_bps));
    cut.tail_bps = agreed_tail_bps(samples, cut.head, capacity_bps);
    return cut;
}
