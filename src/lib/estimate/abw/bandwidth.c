#include "estimate/abw/bandwidth.h"

#include "estimate/abw/batch_capacity.h"
#include "estimate/abw/small_bucket.h"

/* Of the capacity: a wider range is reported as not settled. */
static const double WIDEST_SETTLED_RANGE = 0.35;
/* Its upper end over its lower: beyond this the capacity is reported as doubtful. */
static const double WIDEST_CAPACITY_RANGE = 1.2;
/* Bursts outlast the pauses between trains, so the trains tell less than their number suggests.
 * This much of the swing stays in the range however many there are. */
static const double LASTING_SWING = 0.55;
static const double LEAST_VISIBLE_SWING = 0.05;
static const double NORMAL_95TH_PERCENTILE = 1.645;
/* Seconds. A packet that was held longer met a pause, not interrupt coalescing. */
static const double LONGEST_BATCH = 600e-6;

static void set_capacity_range(struct bandwidth *result, const struct capacity *capacity)
{
    result->capacity_low_bps = capacity->low_bps;
    /* Other traffic may have halved the rate of the trains. */
    result->capacity_high_bps = capacity->noisy ? 2 * capacity->bps : capacity->high_bps;
    result->noisy_stamps = capacity->noisy;
    result->capacity_doubtful =
        !capacity->host_limited &&
        result->capacity_high_bps > WIDEST_CAPACITY_RANGE * capacity->low_bps;
}

static void set_available(struct analysis *analysis, double bps, double below, double above)
{
    struct bandwidth *result = &analysis->bandwidth;
    double capacity = result->capacity_bps;
    double ceiling = result->bucket_bytes > 0 ? 1.02 * capacity : analysis->capacity.high_bps;
    result->available_bps = fmin(fmax(bps, 0), capacity);
    result->low_bps = fmax(0, fmin(bps - below, result->available_bps));
    result->high_bps = fmax(result->available_bps, fmin(bps + above, fmax(ceiling, capacity)));
    result->settled = result->high_bps - result->low_bps <= WIDEST_SETTLED_RANGE * capacity;
    result->unsaturated = result->high_bps >= 0.9 * capacity;
}

void analyse_capacity(struct analysis *analysis, const struct train_samples *samples)
{
    struct batching *batching = &analysis->batching;
    *batching = batching_detect(samples);
    analysis->capacity = capacity_estimate(samples, batching);
    struct shaper small = small_bucket_detect(samples);
    bool shaped = small.verdict == SHAPER_FOUND && !batching->found;
    if (shaped)
        analysis->capacity = (struct capacity){small.sustained_bps, 0.98 * small.sustained_bps,
                                               1.02 * small.sustained_bps,
                                               analysis->capacity.send_bps, .sharp = true};
    analysis->bandwidth = (struct bandwidth){
        .capacity_bps = analysis->capacity.bps,
        .available_bps = NAN,
        .low_bps = NAN,
        .high_bps = NAN,
        .swing_bps = NAN,
        .send_bps = analysis->capacity.send_bps,
        .batch_period = batching->found ? batching->period : NAN,
        .bucket_bytes = shaped ? small.bucket_bytes : NAN,
        .peak_bps = NAN,
        .batched = batching->found,
        .host_limited = analysis->capacity.host_limited,
    };
    set_capacity_range(&analysis->bandwidth, &analysis->capacity);
    rises_collect(&analysis->rises, samples, &analysis->capacity, batching);
    analysis->bandwidth.hosts_paused = analysis->rises.spoiled;
}

/* Other traffic stretches back-to-back trains, so the load tells something of the capacity. */
static double refine_capacity(struct analysis *analysis)
{
    const struct belief *belief = &analysis->belief;
    struct capacity capacity = analysis->capacity;
    double available = belief_available_bps(belief, 0.5);
    double doubt = (belief_available_bps(belief, 0.84) - belief_available_bps(belief, 0.16)) / 2;
    capacity.bps = belief_capacity_bps(belief);
    if (capacity.host_limited)
        return capacity.bps;
    if (capacity.batches.count > 0) {
        capacity = batch_capacity_given(capacity, available, doubt);
    } else if (capacity.train_bps > available) {
        /* The capacity if the stretch is X / C, which is the most that it can be. */
        double most = capacity.train_bps * (1 + sqrt(1 - available / capacity.train_bps));
        capacity.high_bps = fmax(capacity.high_bps, most);
    }
    set_capacity_range(&analysis->bandwidth, &capacity);
    return capacity.bps;
}

void analyse_trains(struct analysis *analysis, const struct train_samples *samples,
                    enum belief_effort effort)
{
    analyse_capacity(analysis, samples);
    if (isnan(analysis->capacity.bps))
        analysis->rises.count = 0;
    if (analysis->rises.count == 0)
        return;
    struct belief *belief = &analysis->belief;
    belief_form(belief, &analysis->rises, &analysis->capacity, effort);
    double capacity = refine_capacity(analysis);
    double available = belief_available_bps(belief, 0.5);
    double swing = belief_swing_bps(belief);
    /* The model is only near the truth, and less so the more traffic there is. */
    double unmodelled =
        hypot(LASTING_SWING * swing, 0.01 * capacity + 0.04 * (capacity - available));
    analysis->bandwidth.capacity_bps = capacity;
    analysis->bandwidth.swing_bps = swing > LEAST_VISIBLE_SWING * capacity ? swing : NAN;
    double above = hypot(belief_available_bps(belief, 0.95) - available, unmodelled);
    set_available(analysis, available,
                  hypot(available - belief_available_bps(belief, 0.05), unmodelled),
                  analysis->rises.spoiled ? INFINITY : above);
}

/* Whether packets sent well apart arrived together, which is all that so few show of batching. */
static bool paced_packets_merged(const struct train_samples *samples)
{
    size_t merged = 0;
    size_t gaps = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        for (size_t i = 1; trace.train->gap > 0 && i < trace.count; i++, gaps++) {
            double early =
                point_delay(&trace.points[i - 1]) - point_delay(&trace.points[trace.count - 1]);
            merged += arrival_gap(&trace, i) < 0.6 * mean_send_gap(&trace, i - 1, i) &&
                      early < LONGEST_BATCH &&
                      nanos_to_seconds(trace.train->gap) < LONGEST_BATCH / 4;
        }
    }
    return 2 * merged > gaps;
}

/* From every gap of the paced trains, spoiled or not, within what a link can do to one. */
static double available_by_any_gap(const struct train_samples *samples, double capacity)
{
    double growth = 0;
    double gaps = 0;
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        double packet_time = train_bits(trace.train) / capacity;
        for (size_t i = 1; trace.train->gap > 0 && i < trace.count; i++) {
            growth += fmin(fmax(arrival_gap(&trace, i) / packet_time - 1, 0), 3);
            gaps++;
        }
    }
    return gaps > 0 ? capacity * (1 - growth / gaps) : NAN;
}

/* The rises taken together, as of one long train. */
static struct rise pooled_rise(const struct rises *rises)
{
    struct rise sum = {0};
    double bits = 0;
    for (size_t i = 0; i < rises->count; i++) {
        const struct rise *rise = &rises->items[i];
        sum.duration += rise->duration;
        sum.rise += rise->rise;
        sum.doubt = hypot(sum.doubt, rise->doubt);
        bits += rise->rate_bps * rise->duration;
    }
    sum.rate_bps = bits / sum.duration;
    return sum;
}

void analyse_pairs(struct analysis *analysis, const struct train_samples *samples)
{
    analyse_capacity(analysis, samples);
    struct bandwidth *result = &analysis->bandwidth;
    if (paced_packets_merged(samples)) {
        result->batched = true;
        result->host_limited = false;
        result->capacity_doubtful = false;
        result->capacity_bps = NAN;
    }
    double capacity = result->capacity_bps;
    if (isnan(capacity))
        return;
    if (analysis->rises.count == 0) {
        double available = available_by_any_gap(samples, capacity);
        if (isfinite(available))
            set_available(analysis, available, INFINITY, INFINITY);
        return;
    }
    struct rise all = pooled_rise(&analysis->rises);
    double available = all.rate_bps - capacity * all.rise / all.duration;
    /* Other traffic comes in whole packets, so a short look can meet none by chance. */
    double packet = 8 * 1500 / all.duration;
    double cross = fmax(capacity - available, 0);
    double doubt = NORMAL_95TH_PERCENTILE *
                   hypot(sqrt(packet * (cross + packet)), capacity * all.doubt / all.duration);
    set_available(analysis, available, doubt + packet, analysis->rises.spoiled ? INFINITY : doubt);
    /* Its range is always wide, and says so itself. */
    result->settled = true;
}

void analyse_shaper(struct analysis *analysis, const struct shaper *shaper)
{
    struct bandwidth *result = &analysis->bandwidth;
    /* The sender's own speed, or that of a bucket already empty, is not the bucket's peak. */
    bool peak_seen = !result->host_limited && analysis->capacity.bps > 1.3 * shaper->sustained_bps;
    result->peak_bps = peak_seen ? analysis->capacity.bps : NAN;
    result->capacity_bps = shaper->sustained_bps;
    result->bucket_bytes = shaper->bucket_bytes;
    result->swing_bps = NAN;
    result->host_limited = false;
    result->capacity_doubtful = false;
    set_available(analysis, shaper->available_bps, shaper->doubt_bps, shaper->doubt_bps);
}
