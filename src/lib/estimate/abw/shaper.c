#include "estimate/abw/shaper.h"

#include "estimate/quantile.h"

enum { SHORTEST_TAIL = 10 };

/* How much slower a tail is than the start of its train, and than the path at its fastest. */
static const double LEAST_SLOWDOWN = 1.3;
static const double LEAST_SHORTFALL = 1.7;
/* Seconds. Less than this can be a receiver that was slow to wake for the scout. */
static const double SHORTEST_SLOW_GAP = 100e-6;

/* The part of a train that arrived slowly and evenly. Gaps are seconds a packet. */
struct tail {
    double gap, median_gap, send_gap;
    double credit; /* packets that came ahead of that pace; 0 if the whole train was slow */
    double error;  /* of `gap`, as a share */
};

/* The point that arrived furthest ahead of an even pace between two others, and the largest
 * distance from that pace either way. */
static size_t find_bend(const struct trace *trace, size_t from, size_t to, double *distance)
{
    double gap = mean_arrival_gap(trace, from, to);
    size_t bend = from;
    double most_ahead = 0;
    *distance = 0;
    for (size_t i = from; i <= to; i++) {
        double ahead =
            trace->points[from].arrived + gap * (double)(i - from) - trace->points[i].arrived;
        *distance = fmax(*distance, fabs(ahead));
        if (ahead > most_ahead) {
            most_ahead = ahead;
            bend = i;
        }
    }
    return bend;
}

static struct tail tail_from(const struct trace *trace, size_t from)
{
    size_t last = trace->count - 1;
    double gaps[TRAIN_MAX_PACKETS];
    for (size_t i = from; i < last; i++)
        gaps[i - from] = arrival_gap(trace, i + 1);
    struct tail tail = {
        .gap = mean_arrival_gap(trace, from, last),
        .median_gap = quantile(gaps, last - from, 0.5),
        .send_gap = mean_send_gap(trace, 0, from > 0 ? from : last),
    };
    double unevenness = 0;
    find_bend(trace, from, last, &unevenness);
    tail.error = unevenness / (tail.gap * (double)(last - from));
    tail.credit =
        (double)from - (trace->points[from].arrived - trace->points[0].arrived) / tail.gap;
    return tail;
}

/* A burst of other traffic slows a train too, but leaves many of its packets back to back, which an
 * empty bucket never does. Far slower tails need no such test, since no load could cause them. */
static bool shares_a_link(const struct trace *trace, size_t from, double packet_time)
{
    size_t last = trace->count - 1;
    /* No link of that speed passed the head of this train. */
    if (mean_arrival_gap(trace, 0, from - 1) < 0.9 * packet_time)
        return false;
    size_t back_to_back = 0;
    for (size_t i = from + 1; i <= last; i++)
        back_to_back += fabs(arrival_gap(trace, i) / packet_time - 1) < 0.1;
    return mean_arrival_gap(trace, from, last) < 4 * packet_time && 12 * back_to_back > last - from;
}

static bool find_tail(const struct trace *trace, double capacity_bps, struct tail *tail)
{
    size_t last = trace->count - 1;
    if (last < SHORTEST_TAIL + 2)
        return false;
    double rise = point_delay(&trace->points[last]) - point_delay(&trace->points[0]);
    double distance = 0;
    size_t bend = find_bend(trace, 0, last, &distance);
    if (bend >= 2 && last - bend > SHORTEST_TAIL) {
        *tail = tail_from(trace, bend + 1);
        double unevenness = tail->error * (double)(last - bend - 1); /* in packets */
        double head_gap = mean_arrival_gap(trace, 0, bend);
        bool slow =
            tail->gap > LEAST_SLOWDOWN * head_gap &&
            tail->gap > LEAST_SHORTFALL * fmin(head_gap, train_bits(trace->train) / capacity_bps);
        /* Without a rise in delay it was the sender that slowed down. */
        if (slow && tail->credit > 2 && unevenness < tail->credit / 5 && tail->error < 0.1 &&
            rise > 2 * tail->gap)
            return !shares_a_link(trace, bend + 1, train_bits(trace->train) / capacity_bps);
    }
    /* The bucket may have been empty already. A link that is not overloaded without us passes half
     * of a train at its capacity. */
    *tail = tail_from(trace, 0);
    double offered_gap = fmax(tail->send_gap, train_bits(trace->train) / capacity_bps);
    return trace->train->gap > 0 && tail->gap > 2.6 * offered_gap && tail->error < 0.1;
}

/* Whether the very first burst passed at once, where this later one took long: then the bursts in
 * between may have emptied a bucket. A paused receiver also stamps a burst at once, but late. */
static bool slowed_since_scout(const struct trace *scout, const struct trace *trace,
                               struct tail *tail)
{
    if (trace->train->gap != 0 || trace->count < 4 || scout->count < 3)
        return false;
    /* On a slow path the queue may leave nothing longer than a burst, which needs more contrast. */
    double contrast = trace->count > SHORTEST_TAIL ? 3 : 12;
    *tail = tail_from(trace, trace->count / 4);
    tail->credit = 0;
    double scout_took =
        point_delay(&scout->points[scout->count - 1]) - point_delay(&trace->points[0]);
    return tail->gap > SHORTEST_SLOW_GAP && tail->error < 0.1 && scout_took < tail->gap &&
           mean_arrival_gap(scout, 0, scout->count - 1) < tail->gap / contrast;
}

/* While the queue is never empty, gap = (bits + cross rate * send gap) / sustained rate. Two send
 * gaps far enough apart give both unknowns; else the commonest gap has no other traffic in it. */
static void solve(struct shaper *shaper, struct tail first, struct tail second, double bits)
{
    double cross_share = (second.gap - second.median_gap) / second.send_gap;
    double lever = second.send_gap;
    if (second.send_gap > 2 * first.send_gap) {
        lever -= first.send_gap;
        cross_share = (second.gap - first.gap) / lever;
    }
    cross_share = fmin(fmax(cross_share, 0), 1);
    shaper->verdict = SHAPER_FOUND;
    shaper->sustained_bps = bits / (first.gap - cross_share * first.send_gap);
    shaper->available_bps = shaper->sustained_bps * (1 - cross_share);
    shaper->doubt_bps = shaper->sustained_bps *
                        (0.02 + 1.5 * hypot(first.error, second.error) * second.gap / lever);
    shaper->bucket_bytes = fmax(shaper->bucket_bytes, second.credit * bits / 8);
}

struct shaper shaper_detect(const struct train_samples *samples, size_t first, double capacity_bps)
{
    struct shaper shaper = {.verdict = SHAPER_NONE};
    struct tail suspect = {0};
    struct trace_walk walk = trace_walk(samples);
    struct trace scout;
    if (!trace_next(&walk, &scout))
        return shaper;
    bool needs_bend = false;
    walk.next = first;
    double bits = 8 * (double)walk.size;
    for (struct trace trace; trace_next(&walk, &trace);) {
        struct tail tail;
        bool slowed = find_tail(&trace, capacity_bps, &tail);
        if (!slowed && !slowed_since_scout(&scout, &trace, &tail))
            continue;
        /* The same slowdown twice, allowing for as much other traffic as the bucket can pass. */
        double excess = tail.gap - suspect.gap;
        if (shaper.verdict == SHAPER_SUSPECTED && walk.next == samples->train_count &&
            (tail.credit > 2 || (!needs_bend && tail.send_gap > 2 * suspect.send_gap)) &&
            excess > -0.07 * tail.gap &&
            excess < 0.07 * tail.gap + 0.9 * fmax(0, tail.send_gap - suspect.send_gap)) {
            solve(&shaper, suspect, tail, bits);
        } else if (shaper.verdict == SHAPER_NONE) {
            suspect = tail;
            needs_bend = !slowed;
            shaper = (struct shaper){
                .verdict = SHAPER_SUSPECTED,
                .sustained_bps = bits / tail.gap,
                .bucket_bytes = tail.credit * bits / 8,
                .train_bps = bits / tail.send_gap,
            };
        }
    }
    return shaper;
}
