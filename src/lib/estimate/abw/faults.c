#include "estimate/abw/faults.h"

#include "base/macros.h"
#include "estimate/quantile.h"

enum { MOST_JUMPS = 2048 };

/* Other traffic comes in bursts of up to 64 KB, which are part of the load. */
static const double LONGEST_BURST_PACKETS = 48;
/* Less than this is the ordinary unevenness of a system call. */
static const double SHORTEST_PAUSE = 15e-6;

struct delay_range {
    double lowest, highest;
};

static struct delay_range delay_range(const struct trace *trace)
{
    struct delay_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < trace->count; i++) {
        range.lowest = fmin(range.lowest, point_delay(&trace->points[i]));
        range.highest = fmax(range.highest, point_delay(&trace->points[i]));
    }
    return range;
}

/* How far the delay can rise before a queue overflows; infinite unless the losses came with the
 * delay at its highest. Random loss falls anywhere. */
static double find_queue_limit(const struct train_samples *samples, double packet_time)
{
    double limit = 0;
    size_t losses = 0;
    size_t at_top = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.lost == 0 || trace.train->count < 8)
            continue;
        struct delay_range range = delay_range(&trace);
        double height = range.highest - range.lowest;
        double top = range.highest - fmax(0.2 * height, fmin(0.4 * height, 2 * packet_time));
        limit = fmax(limit, height);
        for (size_t i = 0; i < trace.count; i++) {
            const struct point *point = &trace.points[i];
            size_t next = i + 1 < trace.count ? point[1].position : trace.train->count;
            losses += next > point->position + 1;
            at_top += next > point->position + 1 && point_delay(point) >= top;
        }
    }
    return at_top >= 3 && 4 * at_top >= 3 * losses ? limit : INFINITY;
}

/* A queue that is nearly full drops other traffic as well, and its delay stops rising. A fast train
 * is cut there. A slow one gets there by chance, and cutting it would keep only the bad luck. */
void faults_cut_overflow(const struct faults *faults, struct trace *trace)
{
    double limit = faults->queue_limit;
    if (isinf(limit) || nanos_to_seconds(trace->train->gap) > 1.4 * faults->packet_time)
        return;
    double level = trace->lost ? delay_range(trace).highest - 0.25 * limit
                               : point_delay(&trace->points[0]) + 0.7 * limit;
    for (size_t i = 0; i < trace->count; i++)
        if (point_delay(&trace->points[i]) > level)
            trace->count = i + 1;
}

static double delay_jump(const struct trace *trace, size_t i)
{
    return point_delay(&trace->points[i]) - point_delay(&trace->points[i - 1]);
}

static bool sender_paused(const struct trace *trace, size_t i)
{
    double planned = nanos_to_seconds(trace->train->gap);
    double packets = (double)(trace->points[i].position - trace->points[i - 1].position);
    double time = trace->points[i].sent - trace->points[i - 1].sent;
    return time <= 0 || time > planned * (1 + 1.2 * packets) + SHORTEST_PAUSE;
}

/* A paused receiver stamps a run of packets closer together than the path can carry them. */
static bool is_rushed(const struct faults *faults, const struct trace *trace, size_t i)
{
    return i < trace->count && arrival_gap(trace, i) < faults->packet_time / 2;
}

/* A pause just after the send stamp, as of a virtual switch, looks like a burst of other traffic.
 * So rare large jumps count as load, unless the hosts are plainly pausing about as often. */
static void survey_jumps(struct faults *faults, const struct train_samples *samples,
                         const struct batching *batching)
{
    double jumps[MOST_JUMPS];
    size_t count = 0;
    size_t pauses = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        batching_thin(batching, &trace);
        for (size_t i = 1; trace.train->gap > 0 && i < trace.count && count < MOST_JUMPS; i++) {
            jumps[count++] = fabs(delay_jump(&trace, i));
            pauses += sender_paused(&trace, i) ||
                      (delay_jump(&trace, i) > 3 * faults->packet_time &&
                       is_rushed(faults, &trace, i + 1) && is_rushed(faults, &trace, i + 2));
        }
    }
    double usual = 5 * quantile(jumps, count, 0.6) + 2.5 * faults->packet_time + SHORTEST_PAUSE;
    size_t unusual = 0;
    for (size_t i = 0; i < count; i++)
        unusual += jumps[i] > usual;
    faults->usual_jump = usual;
    faults->hosts_pause = pauses > 0 && unusual <= 6 * pauses;
    double burst = LONGEST_BURST_PACKETS * faults->packet_time + 2 * batching->period;
    faults->largest_jump = faults->hosts_pause ? usual : fmax(usual, burst);
}

struct faults faults_survey(const struct train_samples *samples, const struct batching *batching,
                            double packet_time)
{
    struct faults faults = {.packet_time = packet_time,
                            .queue_limit = find_queue_limit(samples, packet_time)};
    survey_jumps(&faults, samples, batching);
    return faults;
}

double faults_late_start(const struct faults *faults, struct recent_delays *recent,
                         const struct trace *trace)
{
    double delay = point_delay(&trace->points[0]);
    double usual = delay;
    for (size_t i = 0; i < MIN(recent->count, COUNT_OF(recent->points)); i++) {
        const struct point *earlier = &recent->points[i];
        double drift = LARGEST_SKEW * fabs(trace->points[0].sent - earlier->sent);
        usual = fmin(usual, point_delay(earlier) + drift);
    }
    /* A stepped clock makes every later train late by the same time. */
    size_t last = (recent->count + COUNT_OF(recent->points) - 1) % COUNT_OF(recent->points);
    double change = fabs(delay - point_delay(&recent->points[last]));
    bool stepped = change < faults->usual_jump + LARGEST_SKEW * fabs(trace->points[0].sent -
                                                                     recent->points[last].sent);
    if (trace_starts_evenly(trace, faults->packet_time))
        recent->points[recent->count++ % COUNT_OF(recent->points)] = trace->points[0];
    /* A queue that other traffic built comes with more such traffic. */
    bool bunched = mean_arrival_gap(trace, 0, MIN(trace->count - 1, 6)) < 1.1 * faults->packet_time;
    bool late = delay - usual > 1.5 * faults->usual_jump;
    return late && (bunched || (faults->hosts_pause && !stepped)) ? delay - usual : 0;
}

size_t faults_skip_held(const struct trace *trace, size_t i, double held)
{
    double released = trace->points[i].sent + held;
    while (i < trace->count && trace->points[i].sent < released)
        i++;
    return i;
}

bool faults_break_at(const struct faults *faults, const struct trace *trace, size_t i)
{
    double jump = delay_jump(trace, i);
    /* A pause of the sender that is short for its train hardly changes the rate. */
    double planned = nanos_to_seconds(trace->train->gap);
    double send_time = trace->points[i].sent - trace->points[i - 1].sent;
    bool brief = send_time > 0 && send_time < 0.08 * planned * (double)trace->train->count;
    return (sender_paused(trace, i) && !brief) || jump > faults->largest_jump ||
           -jump > faults->largest_jump + send_time;
}

double faults_break_share(const struct faults *faults, const struct trace *trace)
{
    size_t breaks = 0;
    for (size_t i = 1; i < trace->count; i++)
        breaks += faults_break_at(faults, trace, i) ||
                  (faults->hosts_pause && arrival_gap(trace, i) < faults->packet_time / 10);
    return (double)breaks / (double)trace->train->count;
}

void faults_trim(const struct faults *faults, const struct trace *trace, size_t *from, size_t *to)
{
    /* Late stamps heal in the middle of a train, but at either end they would count as a rise. */
    while (*from < *to && is_rushed(faults, trace, *from + 1))
        ++*from;
    size_t run = *to;
    while (run > *from && is_rushed(faults, trace, run))
        run--;
    if (*to - run >= 2 && run > *from)
        *to = run - 1;

    /* The queue that a pause left has to drain first. */
    double lowest = INFINITY;
    for (size_t i = *from; i <= *to; i++)
        lowest = fmin(lowest, point_delay(&trace->points[i]));
    if (point_delay(&trace->points[*from]) - lowest > faults->largest_jump)
        while (point_delay(&trace->points[*from]) - lowest > faults->packet_time)
            ++*from;
}
