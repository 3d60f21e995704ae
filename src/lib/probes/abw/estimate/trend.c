#include "probes/abw/estimate/trend.h"

#include "base/macros.h"
#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

enum { FEWEST_POINTS = 3, FEWEST_OVERFLOWS = 3, MOST_CHANGES = 2048 };

/* Seconds: less than this is the ordinary unevenness of a system call. */
static const double SHORTEST_PAUSE = 15e-6;
/* Cross traffic comes in offloaded bursts of up to 64 KB, which are part of the load. */
static const double LONGEST_BURST_BITS = 8 * 65536.0;

struct reader {
    struct trends *trends;
    struct increments increments;
    double packet_time;  /* seconds, at the capacity */
    double step;         /* seconds between batches, or 0 */
    double largest_jump; /* of the delay, that is taken for cross traffic */
    bool hosts_pause;
};

/* Leaves the ends of the steps, less the last if it may have waited for a timer. */
static void keep_steps(const struct reader *reader, struct curve *curve)
{
    curve_keep_steps(curve, reader->packet_time);
    if (curve->count > 1 &&
        (reader->step > 0 || delivered_between(curve, curve->count - 2, curve->count - 1) > 2))
        curve->count--;
}

static double highest_delay(const struct curve *curve, double sign)
{
    double highest = -INFINITY;
    for (size_t i = 0; i < curve->count; i++)
        highest = fmax(highest, sign * point_delay(&curve->points[i]));
    return sign * highest;
}

/* How far the delay can grow before a queue overflows; infinite unless the losses came with the
 * delay in the top quarter of its range. Random loss falls anywhere. */
static double find_queue_limit(const struct train_samples *samples, const struct reader *reader)
{
    double limit = 0;
    size_t losses = 0;
    size_t at_top = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        if (curve.lost == 0)
            continue;
        double highest = highest_delay(&curve, 1);
        double height = highest - highest_delay(&curve, -1);
        double top = highest - height / 4 - reader->step - fmin(height / 4, reader->packet_time);
        limit = fmax(limit, height);
        for (size_t i = 0; i < curve.count; i++) {
            const struct point *point = &curve.points[i];
            size_t next = i + 1 < curve.count ? point[1].position : curve.train->count;
            losses += next > point->position + 1;
            at_top += next > point->position + 1 && point_delay(point) >= top;
        }
    }
    return at_top >= FEWEST_OVERFLOWS && 4 * at_top >= 3 * losses ? limit : INFINITY;
}

/* A queue that is nearly full drops cross traffic as well, and its delay stops growing. */
static void cut_at_overflow(const struct reader *reader, struct curve *curve)
{
    double limit = reader->trends->queue_limit;
    double level = curve->lost ? highest_delay(curve, 1) - limit / 4
                               : point_delay(&curve->points[0]) + limit * 3 / 4;
    for (size_t i = 0; isfinite(limit) && i < curve->count; i++)
        if (point_delay(&curve->points[i]) > level)
            curve->count = i + 1;
}

static double lateness(const struct curve *curve, size_t i)
{
    double packets = curve->points[i].position - curve->points[i - 1].position;
    return (mean_send_gap(curve, i - 1, i) - nanos_to_seconds(curve->train->gap)) * packets;
}

/* For how long the sender stood still, or its clock stepped, before point `i`; 0 if neither. */
static double sender_pause(const struct curve *curve, size_t i)
{
    double period = nanos_to_seconds(curve->train->gap) * (double)curve->train->burst;
    double late = fabs(lateness(curve, i));
    return late > period + SHORTEST_PAUSE ? late : 0;
}

/* The share of a train's time in which the sender stood still. A sparse train samples that, as it
 * does the queues: its packets leave late as often as they fall due in a pause. */
static double paused_share(const struct curve *curve)
{
    double late = 0;
    double lost_time = 0;
    for (size_t i = 1; i < curve->count; i++) {
        late += lateness(curve, i) > 2 * SHORTEST_PAUSE;
        lost_time += sender_pause(curve, i);
    }
    double planned = nanos_to_seconds(curve->train->gap) * (double)curve->train->count;
    /* One long stop says little of how often the short ones come. */
    lost_time = fmin(lost_time, planned);
    return curve->train->kind == TRAIN_SPARSE ? late / (double)curve->count
                                              : lost_time / (planned + lost_time);
}

double trends_pause_share(const struct train_samples *samples)
{
    double paused = 0;
    double time = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_PACED) | KIND(TRAIN_SPARSE));
         curve_next(&walk, &curve);) {
        double planned = nanos_to_seconds(curve.train->gap) * (double)curve.train->count;
        paused += planned * paused_share(&curve);
        time += planned;
    }
    return time > 0 ? paused / time : 0;
}

/* A pause just after the send timestamp, as of a virtual switch, looks like a burst of cross
 * traffic. So large jumps of the delay count as load, unless the hosts are seen to pause too. */
static void survey_pauses(struct reader *reader, const struct train_samples *samples)
{
    double changes[MOST_CHANGES];
    size_t count = 0;
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_PACED));
         curve_next(&walk, &curve);) {
        keep_steps(reader, &curve);
        for (size_t i = 1; i < curve.count && count < MOST_CHANGES; i++)
            changes[count++] = fabs(delay_change(&curve, i));
    }
    reader->trends->pause_share = trends_pause_share(samples);
    reader->hosts_pause = reader->trends->pause_share > fitted.calm_pause_share;
    double usual = fitted.usual_jump * (quantile(changes, count, 0.5) + reader->packet_time / 2) +
                   reader->step + SHORTEST_PAUSE;
    double burst = LONGEST_BURST_BITS / (8 * (double)samples->packet_size) * reader->packet_time;
    reader->largest_jump = reader->hosts_pause ? usual : fmax(usual, burst);
}

static void add_piece(struct reader *reader, const struct curve *curve, size_t from, size_t to)
{
    struct trends *trends = reader->trends;
    const struct point *first = &curve->points[from];
    const struct point *last = &curve->points[to];
    double packets = last->position - first->position;
    if (packets + 1 < FEWEST_POINTS || last->sent <= first->sent ||
        trends->count == SAMPLES_MAX_TRAINS)
        return;
    double send_gap = mean_send_gap(curve, from, to);
    struct trend trend = {
        .rate_bps = train_bits(curve->train) / send_gap,
        .duration = last->sent - first->sent,
        .growth = point_delay(last) - point_delay(first),
    };
    double lost = packets - delivered_between(curve, from, to);
    /* A full queue dropped the same share of all traffic, which would have added to the growth. A
     * packet lost at random may or may not have loaded the tight link. */
    double missing =
        isfinite(trends->queue_limit) ? lost * send_gap : lost * reader->packet_time / 2;
    trend.growth += missing;
    /* Each end lies anywhere within a burst's period, and a uniform error has a variance of 1/12.
     */
    double period = curve->train->burst > 1 ? send_gap * (double)curve->train->burst : 0;
    trend.error = sqrt(missing * missing + 2 * period * period / 12);
    trends->items[trends->count++] = trend;
    increments_add(&reader->increments, curve, from, to, 0);
}

/* The first point from `i` on that was sent after point `i` had been let go. Those before it
 * travelled in one bunch, with no cross traffic between them. */
static size_t skip_held(const struct curve *curve, size_t i, double held)
{
    double released = curve->points[i].sent + held;
    while (i < curve->count && curve->points[i].sent < released)
        i++;
    return i;
}

static void add_train(struct reader *reader, struct curve *curve)
{
    double late = point_delay(&curve->points[0]) - curve->minimum_delay;
    keep_steps(reader, curve);
    cut_at_overflow(reader, curve);
    double brief = fitted.brief_pause_share * nanos_to_seconds(curve->train->gap) *
                   (double)curve->train->count;
    /* A stepped clock makes a train late too, but does not bunch its packets. */
    bool held = reader->hosts_pause && late > reader->largest_jump && curve->count > 1 &&
                mean_arrival_gap(curve, 0, MIN(curve->count - 1, ENOUGH_STEPS)) <
                    fitted.least_spreading * reader->packet_time;
    size_t from = held ? skip_held(curve, 0, late) : 0;
    /* The first send after a pause is slow, and the link may idle between it and the second. */
    while (curve->train->burst > 1 && from < curve->count &&
           curve->points[from].position < curve->train->burst)
        from++;
    for (size_t end = 0; from < curve->count;) {
        for (end = from + 1; end < curve->count; end++)
            if (sender_pause(curve, end) > brief ||
                fabs(delay_change(curve, end)) > reader->largest_jump)
                break;
        add_piece(reader, curve, from, end - 1);
        from = end < curve->count ? skip_held(curve, end, delay_change(curve, end)) : end;
    }
}

void trends_collect(struct trends *trends, const struct train_samples *samples,
                    const struct capacity *capacity, const struct dispersion *dispersion)
{
    struct reader reader = {
        .trends = trends,
        .packet_time = 8 * (double)samples->packet_size / capacity->bps,
        .step = capacity->unresolved || dispersion->batched ? dispersion->step : 0,
    };
    trends->count = 0;
    trends->queue_limit = find_queue_limit(samples, &reader);
    survey_pauses(&reader, samples);
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS); curve_next(&walk, &curve);)
        if (curve.train->gap > 0)
            add_train(&reader, &curve);
    trends->wander = wander_of(&reader.increments, reader.packet_time);
    /* No link passes a train more evenly than its packets allow. */
    double noise = hypot(trends->wander.noise,
                         fitted.least_noise_share * reader.packet_time + fitted.host_wait / 2);
    for (size_t i = 0; i < trends->count; i++)
        trends->items[i].error = hypot(trends->items[i].error, M_SQRT2 * noise);
}
