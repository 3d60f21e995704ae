#include "probes/tcp/estimate/rounds.h"

#include "base/macros.h"

/* Below this a round would measure the scheduler. */
#define SHORTEST_ROUND (20 * MILLISECOND)

/* Ten full segments: over fewer, a rate shows the size of the packets more than the link. */
enum { LEAST_SPAN_BYTES = 14000 };

double rate_between(const struct tcp_round *from, const struct tcp_round *to)
{
    nanos span = to->end.time - from->end.time;
    double bytes = (double)(to->end.delivered - from->end.delivered);
    return span > 0 ? 8 * bytes / nanos_to_seconds(span) : NAN;
}

double mean_rtt_between(const struct tcp_round *from, const struct tcp_round *to)
{
    nanos span = to->end.time - from->end.time;
    double area = to->rtt_area - from->rtt_area;
    return span > 0 && area > 0 ? area / nanos_to_seconds(span) : NAN;
}

/* Without a queue, bursts recur once per smoothed RTT. With one, delivery is even, and the
 * shorter empty round trip gives an answer sooner. */
static nanos round_length(const struct flow_sample *sample)
{
    bool queued = sample->rtt > sample->min_rtt + sample->min_rtt / 4;
    nanos rtt = queued ? sample->min_rtt : sample->rtt;
    return rtt > 0 ? (SHORTEST_ROUND + rtt - 1) / rtt * rtt : SHORTEST_ROUND;
}

/* A span also lasts the loaded round trip, within which a whole window can be acknowledged at once.
 */
static void track_peak(struct rounds *rounds, const struct flow_sample *sample)
{
    const struct flow_sample start = rounds->span_start;
    uint64_t bytes = sample->delivered - start.delivered;
    nanos span = sample->time - start.time;
    if (bytes < LEAST_SPAN_BYTES || span < MIN(start.rtt, sample->rtt))
        return;
    rounds->span_start = *sample;
    double bps = 8 * (double)bytes / nanos_to_seconds(span);
    rounds->peak_bps = fmax(rounds->peak_bps, fmin(bps, rounds->previous_bps));
    rounds->previous_bps = bps;
    if (rounds->peak_bps > 1.05 * rounds->peak_step_bps) {
        rounds->peak_step_bps = rounds->peak_bps;
        rounds->peak_time = start.time;
    }
}

bool rounds_add(struct rounds *rounds, const struct flow_sample *sample)
{
    struct tcp_round *open = &rounds->open;
    open->rtt_area +=
        nanos_to_seconds(sample->rtt) * nanos_to_seconds(sample->time - open->end.time);
    open->least_rtt = open->least_rtt ? MIN(open->least_rtt, sample->rtt) : sample->rtt;
    open->most_rtt = MAX(open->most_rtt, sample->rtt);
    open->end = *sample;
    if (!rounds->due)
        rounds->due = round_length(sample);
    if (sample->time < rounds->due)
        return false;

    track_peak(rounds, sample);
    rounds->count = MIN(rounds->count + 1, ROUNDS_KEPT - 1);
    rounds->at[rounds->count] = *open;
    open->least_rtt = open->most_rtt = 0;
    rounds->due = sample->time + round_length(sample);
    return true;
}
