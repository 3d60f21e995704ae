#include "probes/tcp/estimate/plateau.h"

#include "base/debug.h"
#include "base/macros.h"

#include <inttypes.h>

/* RTT thresholds, as multiples of the minimum RTT. */
#define STANDING_QUEUE 1.05 /* the link did not fall idle */
#define DEEP_QUEUE 1.25     /* enough to keep it nearly full after a window is cut */
#define OVERFLOW_QUEUE 1.75 /* a loss under this much queue is taken for an overflow */

/* Random loss of 0.1% strikes this many packets five times, and goes unseen once in 150 tests. */
#define PACKETS_TO_SHOW_LOSS 5000
/* Acknowledgements count whole packets, two at a time. */
#define PACKETS_TO_RESOLVE 100
/* A stall leaves one round this far below the mean or more, and the next as far above it. */
#define STALL_DEPTH 0.03

enum {
    BLOCKS = 4,
    FLAT_ROUNDS = 12, /* more than BBR's cycle of 8 */
    HELD_ROUNDS = 16, /* more than the pauses of receive buffer autotuning, which reach 10 */
    AVERAGE_ROUNDS = 24,
    AVERAGE_BLOCKS = 8,
    SAWTEETH = 6, /* per stream, for a mean over them */
};

/* What the whole history says of the path. */
struct background {
    double min_rtt;
    double best_bps; /* held for three rounds, since a stall is followed by a burst */
    bool was_busy;   /* the handshake was queued behind cross traffic */
    bool deep_queue;
    bool any_loss;
    bool early_loss; /* with the queue short or below its top: random loss, or a shallow queue */
};

/* The last rounds of the history. */
struct stretch {
    const struct tcp_round *from, *to;
    size_t rounds;
    double seconds, packets, bps;
    uint64_t congestion_events;
    bool queued; /* there was queueing delay nearly throughout, and still is */
    bool held;
};

static double least_rate(const struct tcp_round *from, const struct tcp_round *to)
{
    double least = INFINITY;
    for (; from < to; from++)
        least = fmin(least, rate_between(from, from + 1));
    return least;
}

static struct background survey(const struct rounds *rounds)
{
    const struct tcp_round *at = rounds->at;
    struct background path = {.min_rtt = (double)at[rounds->count].end.min_rtt};
    double most_rtt = 0;
    for (size_t i = 1; i <= rounds->count; i++) {
        double rtt = (double)MAX(at[i].most_rtt, at[i - 1].most_rtt);
        most_rtt = fmax(most_rtt, rtt);
        if (at[i].end.congestion_events > at[i - 1].end.congestion_events) {
            path.any_loss = true;
            path.early_loss |= rtt < fmax(OVERFLOW_QUEUE * path.min_rtt, 0.9 * most_rtt);
        }
        if (i >= 3)
            path.best_bps = fmax(path.best_bps, least_rate(&at[i - 3], &at[i]));
    }
    path.deep_queue = path.min_rtt > 0 && most_rtt >= DEEP_QUEUE * path.min_rtt;
    path.was_busy = (double)at[1].end.min_rtt > STANDING_QUEUE * path.min_rtt + (double)MILLISECOND;
    return path;
}

static bool has_queue(const struct tcp_round *round, const struct background *path)
{
    return path->min_rtt > 0 && (double)round->least_rtt >= STANDING_QUEUE * path->min_rtt;
}

static struct stretch last_rounds(const struct rounds *rounds, size_t count,
                                  const struct flow_traits *traits, const struct background *path)
{
    const struct tcp_round *to = &rounds->at[rounds->count], *from = to - count;
    size_t queued = 0;
    for (const struct tcp_round *round = from + 1; round <= to; round++)
        queued += has_queue(round, path);
    nanos span = to->end.time - from->end.time;
    return (struct stretch){
        .from = from,
        .to = to,
        .rounds = count,
        .seconds = nanos_to_seconds(span),
        .packets = (double)(to->end.delivered - from->end.delivered) / traits->mss,
        .bps = rate_between(from, to),
        .congestion_events = to->end.congestion_events - from->end.congestion_events,
        .queued = 4 * queued >= 3 * count && has_queue(to, path),
        .held = 2 * (to->end.held - from->end.held) >= span,
    };
}

/* The point `index` rounds into the stretch. If a stall held acknowledgements up across it, the
 * next round makes up for this one, and the count is taken as it would have been without. */
static struct tcp_round point_in(const struct stretch *stretch, size_t index)
{
    const struct tcp_round *at = stretch->from + index;
    struct tcp_round point = *at;
    if (index == 0 || index == stretch->rounds)
        return point;
    double both_bps = rate_between(at - 1, at + 1);
    if (rate_between(at - 1, at) < (1 - STALL_DEPTH) * stretch->bps &&
        rate_between(at, at + 1) > (1 + STALL_DEPTH) * stretch->bps &&
        fabs(both_bps / stretch->bps - 1) <= STALL_DEPTH / 2) {
        double seconds = nanos_to_seconds(at->end.time - at[-1].end.time);
        point.end.delivered = at[-1].end.delivered + (uint64_t)(both_bps / 8 * seconds);
    }
    return point;
}

static double rate_within(const struct stretch *stretch, size_t first, size_t last)
{
    const struct tcp_round from = point_in(stretch, first), to = point_in(stretch, last);
    return rate_between(&from, &to);
}

/* Whether the standard error of the blocks' rates is within `tolerance` of the mean, and the two
 * halves within twice that of each other. */
static bool is_flat(const struct stretch *stretch, size_t blocks, double tolerance)
{
    const size_t rounds = stretch->rounds;
    double squares = 0;
    for (size_t i = 0; i < blocks; i++) {
        double bps = rate_within(stretch, rounds * i / blocks, rounds * (i + 1) / blocks);
        squares += pow(bps / stretch->bps - 1, 2);
    }
    double drift = rate_within(stretch, rounds / 2, rounds) - rate_within(stretch, 0, rounds / 2);
    return sqrt(squares / (double)(blocks * (blocks - 1))) <= tolerance &&
           fabs(drift) <= 2 * tolerance * stretch->bps;
}

static bool fills_link(const struct stretch *stretch, const struct flow_traits *traits,
                       const struct background *path)
{
    if (!path->deep_queue || (!traits->ignores_loss && !stretch->queued))
        return false;
    if (stretch->seconds < fmax(0.25, 2 * mean_rtt_between(stretch->from, stretch->to)))
        return false;
    /* A slow link takes too long over that many packets, unless there is cause to suspect it. */
    bool suspect = path->early_loss && !traits->ignores_loss;
    bool waited = stretch->seconds >= 0.6 + BLOCKS * path->min_rtt / (double)SECOND;
    return (stretch->packets >= PACKETS_TO_SHOW_LOSS || (waited && !suspect)) &&
           is_flat(stretch, BLOCKS, 0.01);
}

/* Until its first loss, a loss-based window grows by 5% a round trip or more. After one it can grow
 * too slowly to detect, so a flat rate counts only under another limit. */
static bool may_be_creeping(const struct stretch *stretch, const struct flow_traits *traits,
                            const struct background *path)
{
    return path->any_loss && !traits->ignores_loss &&
           !(stretch->held && !stretch->congestion_events);
}

static bool is_held(const struct stretch *stretch, const struct flow_traits *traits,
                    const struct background *path)
{
    return stretch->rounds >= (stretch->held ? HELD_ROUNDS : FLAT_ROUNDS) &&
           stretch->seconds >= 0.6 && !may_be_creeping(stretch, traits, path) &&
           is_flat(stretch, BLOCKS, 0.01);
}

static bool has_known_mean(const struct stretch *stretch, const struct flow_traits *traits,
                           const struct background *path)
{
    /* Covers most of the test, so that a briefly steady rate does not pass as settled. */
    if (stretch->rounds < AVERAGE_ROUNDS || stretch->seconds < 2 ||
        stretch->from->end.time > stretch->to->end.time / 2)
        return false;
    bool cycled = stretch->congestion_events >= SAWTEETH * traits->streams;
    bool full = stretch->queued && path->deep_queue && is_flat(stretch, AVERAGE_BLOCKS, 0.005);
    return (cycled || full || !may_be_creeping(stretch, traits, path)) &&
           is_flat(stretch, AVERAGE_BLOCKS, 0.025);
}

static enum plateau_kind classify(const struct stretch *stretch, const struct flow_traits *traits,
                                  const struct background *path)
{
    if (!(stretch->packets >= PACKETS_TO_RESOLVE))
        return PLATEAU_NONE;
    /* A rate below an earlier one means that the link is shared, and such a rate drifts. */
    bool shared = path->was_busy || stretch->bps < 0.96 * path->best_bps;
    if (!shared && fills_link(stretch, traits, path))
        return PLATEAU_FULL_LINK;
    if ((!shared || stretch->held) && is_held(stretch, traits, path))
        return PLATEAU_HELD;
    return has_known_mean(stretch, traits, path) ? PLATEAU_AVERAGE : PLATEAU_NONE;
}

/* The round in which the link fills is near enough to pass as flat, but would pull the mean down.
 */
static bool starts_short_of_full(const struct stretch *stretch, const struct background *path)
{
    const struct tcp_round *first = stretch->from + 1, *second = first + 1;
    bool made_up =
        rate_between(first, second) > (1 + STALL_DEPTH / 2) * rate_between(second, stretch->to);
    return stretch->queued && !has_queue(first, path) && has_queue(second, path) && !made_up;
}

struct plateau plateau_find(const struct rounds *rounds, const struct flow_traits *traits)
{
    static const char *const kinds[] = {[PLATEAU_FULL_LINK] = "full link",
                                        [PLATEAU_HELD] = "flat rate",
                                        [PLATEAU_AVERAGE] = "known mean"};
    struct background path = survey(rounds);
    /* The shortest stretch that passes includes the smallest part of slow start. */
    for (size_t count = BLOCKS; count < rounds->count; count += 1 + count / 32) {
        struct stretch stretch = last_rounds(rounds, count, traits, &path);
        enum plateau_kind kind = classify(&stretch, traits, &path);
        bool skips = kind == PLATEAU_FULL_LINK && starts_short_of_full(&stretch, &path);
        if (kind == PLATEAU_NONE)
            continue;
        DEBUG_DECISION("tcp: settled (%s) at %.4g Mbit/s over the last %zu of %zu rounds: %.3f s, "
                       "%.0f packets, %" PRIu64 " congestion events, %s standing queue",
                       kinds[kind], stretch.bps / 1e6, count, rounds->count, stretch.seconds,
                       stretch.packets, stretch.congestion_events, stretch.queued ? "a" : "no");
        return (struct plateau){kind, rounds->count - count + skips};
    }
    return (struct plateau){PLATEAU_NONE, 0};
}

nanos plateau_patience(nanos rtt)
{
    return 5 * SECOND + 40 * MIN(rtt, SECOND);
}

size_t ramp_end(const struct rounds *rounds, const struct flow_traits *traits)
{
    const struct tcp_round *at = rounds->at;
    for (size_t i = 1; i + 2 <= rounds->count; i++) {
        /* Loss-based slow start ends at the first window reduction, even at a low rate. */
        bool cut = !traits->ignores_loss && at[i - 1].end.congestion_events >= traits->streams;
        double later_bps = rate_between(&at[i], &rounds->open);
        if (later_bps > 0 && (cut || rate_between(&at[i - 1], &at[i]) >= 0.9 * later_bps))
            return i;
    }
    return 0;
}
