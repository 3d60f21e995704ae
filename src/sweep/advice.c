#include "sweep/advice.h"

static size_t variant_size(const struct results *results)
{
    return axis_length(results->streams) * axis_length(results->knob);
}

/* The axes are in rising order, so this goes from the simplest point up. */
static size_t nth_point(const struct results *results, size_t variant, size_t n)
{
    size_t knobs = axis_length(results->knob);
    return variant_point(results, variant, n / knobs, n % knobs);
}

static double mean_at(const struct results *results, size_t point, enum figure figure)
{
    return point == NO_POINT ? NAN : results->summaries[point].mean[figure];
}

/* A point near the best shows a full path if no window held it back. So do two of which one had
 * half as many streams again, and no smaller windows, to no effect. */
static bool shows_full_path(const struct summary *summary, const struct summary *knee)
{
    if (summary->remarks & REMARK_HOST_LIMITED)
        return false;
    return !(summary->remarks & (REMARK_WINDOW_LIMITED | REMARK_UNSETTLED)) ||
           (summary->mean[FIGURE_STREAMS] >= 1.5 * knee->mean[FIGURE_STREAMS] &&
            summary->mean[FIGURE_WINDOW] >= knee->mean[FIGURE_WINDOW]);
}

bool find_knee(const struct results *results, size_t variant, struct knee *knee)
{
    *knee = (struct knee){NO_POINT, NO_POINT, NO_POINT, .rtt_s = NAN};
    double best = 0;
    for (size_t n = 0; n < variant_size(results); n++) {
        size_t point = nth_point(results, variant, n);
        knee->rtt_s = fmin(knee->rtt_s, mean_at(results, point, FIGURE_IDLE_RTT));
        if (mean_at(results, point, FIGURE_MAIN) > best) {
            best = mean_at(results, point, FIGURE_MAIN);
            knee->best = point;
        }
    }
    if (knee->best == NO_POINT)
        return false;

    knee->bdp_bytes = best / 8 * knee->rtt_s;
    for (size_t n = 0; n < variant_size(results); n++) {
        size_t point = nth_point(results, variant, n);
        const struct summary *summary = &results->summaries[point];
        if (summary->mean[FIGURE_MAIN] >= KNEE_SHARE * best) {
            knee->point = knee->point == NO_POINT ? point : knee->point;
            knee->is_full |= shows_full_path(summary, &results->summaries[knee->point]);
        } else if (knee->point == NO_POINT && knee->rival == NO_POINT &&
                   summary->most[FIGURE_MAIN] >= KNEE_SHARE * best) {
            knee->rival = point;
        }
    }
    return true;
}

/* An unlimited rate has no offered figure, and stands above all others. */
static double offered_at(const struct results *results, size_t point)
{
    double offered = mean_at(results, point, FIGURE_OFFERED);
    return isnan(offered) ? INFINITY : offered;
}

bool find_loss_limit(const struct results *results, size_t variant, double most_loss,
                     struct loss_limit *limit)
{
    *limit = (struct loss_limit){NO_POINT, NO_POINT, false};
    double highest = 0;
    for (size_t n = 0; n < variant_size(results); n++) {
        size_t point = nth_point(results, variant, n);
        if (mean_at(results, point, FIGURE_LOSS) <= most_loss &&
            offered_at(results, point) > highest) {
            highest = offered_at(results, point);
            limit->point = point;
        }
    }
    for (size_t n = 0; n < variant_size(results); n++) {
        size_t point = nth_point(results, variant, n);
        double offered = offered_at(results, point);
        if (!(mean_at(results, point, FIGURE_LOSS) > most_loss))
            continue;
        if (offered <= highest)
            limit->is_erratic |= mean_at(results, point, FIGURE_STREAMS) ==
                                 mean_at(results, limit->point, FIGURE_STREAMS);
        else if (limit->next == NO_POINT || offered < offered_at(results, limit->next))
            limit->next = point;
    }
    return limit->point != NO_POINT || limit->next != NO_POINT;
}
