#include "probes/abw/estimate/wander.h"

#include "stats/quantile.h"

/* Fewer than this would show the size of the cross traffic's packets, not their number. */
enum { INCREMENT_PACKETS = 4 };

/* Fitting a line to n increments of a random walk lowers each square by 1/n of its mean, and each
 * product of neighbours by as much. The estimate has one square and two products. */
static const double USED_BY_THE_LINE = 3;

/* Three times the 90th percentile is five standard deviations, which chance does not reach. */
static const double USUAL_SHARE = 0.9;
static const double OUTLIER_FACTOR = 3;

static double time_between(const struct curve *curve, size_t from, size_t to, double gap)
{
    return gap > 0 ? gap * delivered_between(curve, from, to)
                   : curve->points[to].sent - curve->points[from].sent;
}

void increments_add(struct increments *increments, const struct curve *curve, size_t from,
                    size_t to, double gap)
{
    const struct point *points = curve->points;
    double duration = time_between(curve, from, to, gap);
    double slope = (points[to].arrived - points[from].arrived) / duration;
    size_t count = increments->count;
    size_t start = from;
    for (size_t i = from + 1; i <= to && count < WANDER_MAX_INCREMENTS && duration > 0; i++) {
        if (delivered_between(curve, start, i) < INCREMENT_PACKETS)
            continue;
        increments->follows[count] = start != from;
        increments->residuals[count++] =
            points[i].arrived - points[start].arrived - slope * time_between(curve, start, i, gap);
        start = i;
    }
    double added = (double)(count - increments->count);
    if (added <= USED_BY_THE_LINE)
        return;
    increments->count = count;
    increments->time += time_between(curve, from, start, gap) * (1 - USED_BY_THE_LINE / added);
}

struct wander wander_of(const struct increments *increments, double packet_time)
{
    size_t count = increments->count;
    if (count == 0)
        return (struct wander){.error = INFINITY};
    double sizes[WANDER_MAX_INCREMENTS];
    for (size_t i = 0; i < count; i++)
        sizes[i] = fabs(increments->residuals[i]);
    double most = OUTLIER_FACTOR * quantile(sizes, count, USUAL_SHARE) + packet_time;
    double squares = 0;
    double products = 0;
    double neighbours = 0;
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double residual = fmin(fmax(increments->residuals[i], -most), most);
        squares += residual * residual;
        products += increments->follows[i] * previous * residual;
        neighbours += increments->follows[i];
        previous = residual;
    }
    products *= (double)count / neighbours;
    double diffusion = fmin(fmax(squares + 2 * products, 0), squares * 2) / increments->time;
    return (struct wander){
        .diffusion = diffusion,
        /* A square has a variance of 2 and a product of 1, in units of the mean square squared. */
        .error = sqrt((2 + 4) / (double)count) * squares / increments->time,
        .noise = sqrt(fmax(squares - diffusion * increments->time, 0) / (2 * (double)count)),
    };
}
