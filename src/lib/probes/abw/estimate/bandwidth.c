#include "probes/abw/estimate/bandwidth.h"

#include "probes/abw/estimate/fitted.h"
#include "stats/quantile.h"

/* When the manual says that each finding is made. The first three are shares of the capacity. */
static const double WIDEST_SETTLED_RANGE = 0.35;
static const double LEAST_STATED_VARIATION = 0.05;
static const double UNSATURATED_SHARE = 0.9;
static const double WIDEST_CAPACITY_RANGE = 1.2; /* its upper end over its lower */
static const double MOST_PAUSE_SHARE = 0.25;     /* of the time */

/* Small packets that come faster still, against the large ones, came in one grant. */
static const double MOST_FLOWS = 20;

static void set_available(struct bandwidth *result, double bps, double below, double above,
                          double ceiling)
{
    double capacity = result->capacity_bps;
    result->available_bps = fmin(fmax(bps, 0), capacity);
    result->low_bps = fmax(0, fmin(bps - below, result->available_bps));
    result->high_bps = fmax(result->available_bps, fmin(bps + above, ceiling));
    result->settled = result->high_bps - result->low_bps <= WIDEST_SETTLED_RANGE * capacity;
    result->unsaturated = result->high_bps >= UNSATURATED_SHARE * capacity;
}

static void set_variation(struct bandwidth *result, double bps)
{
    result->variation_bps = bps > LEAST_STATED_VARIATION * result->capacity_bps ? bps : NAN;
}

static struct wander back_to_back_wander(const struct train_samples *samples,
                                         const struct dispersion *dispersion)
{
    struct increments increments = {.count = 0};
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, KIND(TRAIN_CAPACITY));
         curve_next(&walk, &curve);) {
        curve_keep_steps(&curve, dispersion->gap);
        if (curve.count > 2 && (curve.train->burst > 1) == dispersion->offloaded)
            increments_add(&increments, &curve, 0, curve.count - 2, dispersion->gap);
    }
    return wander_of(&increments, dispersion->gap);
}

static void analyse_fixed_rate(struct analysis *analysis, const struct train_samples *samples,
                               enum effort effort)
{
    struct evidence *evidence = &analysis->evidence;
    struct bandwidth *result = &analysis->bandwidth;
    const struct capacity *known = &evidence->capacity;
    const struct posterior *posterior = &analysis->posterior;
    double bits = 8 * (double)samples->packet_size;
    evidence->send_bps = fmax(bits / evidence->dispersion.send_gap, known->bps);
    evidence->back_to_back = back_to_back_wander(samples, &evidence->dispersion);
    evidence->waits = waits_measure(samples, bits / known->bps);
    trends_collect(&evidence->trends, samples, known, &evidence->dispersion);
    posterior_sample(&analysis->posterior, evidence, effort);

    double capacity = known->sharp ? known->bps : posterior_capacity_bps(posterior, 0.5);
    result->capacity_bps = capacity;
    result->capacity_low_bps = known->low_bps;
    result->capacity_high_bps = known->high_bps;
    if (known->unresolved) {
        double unmodelled =
            fitted.load_error * (capacity - posterior_available_bps(posterior, 0.5));
        result->capacity_low_bps = posterior_capacity_bps(posterior, 0.05) - unmodelled;
        result->capacity_high_bps = posterior_capacity_bps(posterior, 0.95) + unmodelled;
    }
    result->limit = evidence->dispersion.limit;
    /* Cross traffic can spread a train on a link that is faster than its sender. */
    if (!result->limit && known->unresolved && capacity > evidence->send_bps) {
        result->limit = LIMIT_SENDER;
        result->capacity_bps = fmin(result->capacity_low_bps, evidence->send_bps);
    }
    result->capacity_uncertain =
        !result->limit &&
        result->capacity_high_bps > WIDEST_CAPACITY_RANGE * result->capacity_low_bps;
    result->batched = evidence->dispersion.batched;
    /* A pause bunches small packets as a bucket would, and whole trains as a fast path would. */
    if (evidence->trends.pause_share < fitted.bunching_pause_share)
        result->bucket_bytes = shaper_small_bucket(samples, known);
    else if (result->limit && effort == EFFORT_THOROUGH)
        result->capacity_bps = fmin(
            result->capacity_bps, bits / dispersion_gap_with_waits(samples, &evidence->dispersion));
    result->hosts_paused = evidence->trends.pause_share > MOST_PAUSE_SHARE;
    if (evidence->trends.count == 0)
        return;

    double available = posterior_available_bps(posterior, 0.5);
    double variation = posterior_variation_bps(posterior, 0.5);
    set_variation(result, variation);
    double low = posterior_lasting_available_bps(posterior, evidence, 0.05);
    double high = posterior_lasting_available_bps(posterior, evidence, 0.95);
    /* The model is only near the truth, and less so the more cross traffic there is. */
    double unmodelled =
        FRAMING_ERROR * capacity + fitted.load_error * fmax(capacity - available, 0);
    double below = hypot(available - low, unmodelled);
    double above = hypot(high - available, unmodelled);
    set_available(result, available, below, result->hosts_paused ? INFINITY : above,
                  fmax(result->capacity_high_bps, (1 + FRAMING_ERROR) * capacity));
    /* A link that is always busy, and yet gives trains all of a lower rate, is serving in turns. */
    double link_bps = capacity_of_small_packets(samples);
    result->fair_share = known->sharp && result->unsaturated && isnan(result->bucket_bytes) &&
                         evidence->waits.count > 0 && evidence->waits.idle_share < 0.5 &&
                         link_bps > WIDEST_CAPACITY_RANGE * capacity &&
                         link_bps < MOST_FLOWS * capacity &&
                         evidence->trends.pause_share < fitted.bunching_pause_share;
    if (result->fair_share) {
        result->capacity_bps = result->capacity_high_bps = link_bps;
        result->capacity_uncertain = true;
    }
}

static void analyse_backlog(struct analysis *analysis, const struct train_samples *samples)
{
    struct bandwidth *result = &analysis->bandwidth;
    const struct backlog *backlog = &analysis->backlog;
    if (analysis->bottleneck == BOTTLENECK_SHAPER) {
        analysis->backlog = backlog_fit(samples, &analysis->evidence.dispersion, true);
        /* Two knees are chance on a link whose own rate ranges as far as they fall. */
        if (log(analysis->shaper.peak_bps / analysis->shaper.sustained_bps) <
            2 * NORMAL_95TH_PERCENTILE * backlog->deviation_bps / backlog->capacity_bps)
            analysis->bottleneck = BOTTLENECK_VARIABLE;
    }
    if (analysis->bottleneck == BOTTLENECK_VARIABLE)
        analysis->backlog = backlog_fit(samples, &analysis->evidence.dispersion, false);
    result->capacity_bps = backlog->capacity_bps;
    set_available(result, backlog->available_bps, backlog->below_bps, backlog->above_bps, INFINITY);
    if (analysis->bottleneck == BOTTLENECK_SHAPER) {
        result->bucket_bytes = analysis->shaper.bucket_bytes;
        /* The sender's own speed is not the bucket's peak. */
        double send_bps = analysis->evidence.send_bps;
        if (analysis->shaper.peak_bps * fitted.least_spreading < send_bps)
            result->peak_bps = analysis->shaper.peak_bps;
    }
    result->variable_rate =
        analysis->bottleneck == BOTTLENECK_VARIABLE || result->step > LONGEST_COALESCING;
    result->batched = isfinite(result->step) && !result->variable_rate;
    set_variation(result, backlog->deviation_bps);
    /* Steps this short may be a slow receiver's, in front of which load has spread the trains. */
    const struct dispersion *seen = &analysis->evidence.dispersion;
    result->capacity_uncertain = analysis->bottleneck == BOTTLENECK_VARIABLE && seen->batched &&
                                 seen->slot_share < 0.5 && seen->step > ENOUGH_STEPS * seen->gap;
    result->capacity_low_bps = result->low_bps;
    result->capacity_high_bps = MOST_STRETCH * result->capacity_bps;
}

/* The replay leaves no room for other traffic in the bucket, so all of its rate is available. */
static void analyse_limiter(struct analysis *analysis)
{
    const struct token_bucket *bucket = &analysis->limiter.bucket;
    struct bandwidth *result = &analysis->bandwidth;
    double margin = (bucket->error + 2 * FRAMING_ERROR) * bucket->rate_bps;
    analysis->bottleneck = BOTTLENECK_LIMITER;
    result->limit = LIMIT_NONE;
    result->capacity_uncertain = false;
    result->capacity_bps = bucket->rate_bps;
    set_available(result, bucket->rate_bps, margin, margin, INFINITY);
    result->variation_bps = NAN;
    result->bucket_bytes = bucket->bytes;
    result->policed = analysis->limiter.policed;
    const struct evidence *evidence = &analysis->evidence;
    result->peak_bps = evidence->dispersion.limit ? NAN : evidence->capacity.bps;
}

/* Signs of a bucket that could not be confirmed, for want of budget or of a fit. */
static void allow_for_limiter(struct analysis *analysis)
{
    struct bandwidth *result = &analysis->bandwidth;
    if (analysis->shaper.verdict == SHAPER_SUSPECTED) {
        result->settled = false;
        if (result->low_bps > analysis->shaper.sustained_bps)
            result->low_bps = result->held_to_bps = analysis->shaper.sustained_bps;
    }
    /* A full queue still delivers what is available, so less was a limiter's doing, of any rate. */
    double claimed_bps =
        isnan(result->low_bps) ? result->capacity_bps / MOST_STRETCH : result->low_bps;
    if (isnan(result->bucket_bytes) && claimed_bps > analysis->limiter.cut.delivered_bps) {
        result->held_to_bps = analysis->limiter.cut.delivered_bps;
        result->low_bps = isnan(result->low_bps) ? NAN : 0;
        result->settled = false;
    }
}

static enum bottleneck classify(const struct analysis *analysis,
                                const struct train_samples *samples)
{
    const struct dispersion *dispersion = &analysis->evidence.dispersion;
    if (analysis->shaper.verdict == SHAPER_FOUND)
        return BOTTLENECK_SHAPER;
    const struct capacity *capacity = &analysis->evidence.capacity;
    /* Hosts that keep pausing make any link look uneven. */
    if (trends_pause_share(samples) > MOST_PAUSE_SHARE / 2)
        return BOTTLENECK_FIXED_RATE;
    bool slow = dispersion->gap > 2 * LONGEST_COALESCING;
    if (slow && capacity_of_small_packets(samples) > MOST_FLOWS * capacity->bps)
        return BOTTLENECK_VARIABLE;
    /* Grants make gaps alike too, but those do not add up to the rate of the train. On a slow link,
     * whose gaps no host disturbs by much, they must do so exactly. */
    double excess = capacity->bps * dispersion->gap / (8 * (double)samples->packet_size);
    bool adds_up = slow ? fabs(excess - 1) < 2 * FRAMING_ERROR : excess < fitted.paused_train;
    bool has_packet_time =
        capacity->mode_share > fitted.regular_share || (capacity->sharp && adds_up);
    bool uneven = slow || dispersion->slot_share > fitted.least_slot_share;
    return capacity->access_delay || (uneven && !has_packet_time && !dispersion->limit)
               ? BOTTLENECK_VARIABLE
               : BOTTLENECK_FIXED_RATE;
}

void analyse_trains(struct analysis *analysis, const struct train_samples *samples,
                    enum effort effort)
{
    struct evidence *evidence = &analysis->evidence;
    evidence->dispersion = dispersion_measure(samples);
    evidence->capacity = capacity_estimate(samples, &evidence->dispersion);
    evidence->send_bps = 8 * (double)samples->packet_size / evidence->dispersion.send_gap;
    analysis->shaper = shaper_detect(samples);
    analysis->limiter = limiter_find(samples, &evidence->dispersion, &evidence->capacity);
    analysis->bottleneck = classify(analysis, samples);
    analysis->bandwidth = (struct bandwidth){
        .capacity_bps = NAN,
        .capacity_low_bps = NAN,
        .capacity_high_bps = NAN,
        .available_bps = NAN,
        .low_bps = NAN,
        .high_bps = NAN,
        .variation_bps = NAN,
        .step = evidence->dispersion.batched && evidence->dispersion.step > 0
                    ? evidence->dispersion.step
                    : NAN,
        .bucket_bytes = NAN,
        .peak_bps = NAN,
        .held_to_bps = NAN,
    };
    const struct token_bucket *bucket = &analysis->limiter.bucket;
    bool replayed = bucket->found && (analysis->limiter.policed || samples->bursts_held ||
                                      analysis->bottleneck != BOTTLENECK_SHAPER);
    if (!replayed && analysis->bottleneck != BOTTLENECK_FIXED_RATE)
        analyse_backlog(analysis, samples);
    else if (!replayed && isfinite(evidence->capacity.bps))
        analyse_fixed_rate(analysis, samples, effort);
    /* Under load the knees tell the capacity from what is available, but the replay is surer. */
    bool misread = bucket->found && analysis->bottleneck == BOTTLENECK_SHAPER &&
                   !(fabs(log(analysis->bandwidth.available_bps / bucket->rate_bps)) <
                     log(fitted.least_slowdown));
    /* Bursts that were held have shown a shaper, even if no budget was left to outlast it again. */
    bool unmet = effort == EFFORT_THOROUGH && samples->bursts_held && !replayed &&
                 analysis->bandwidth.capacity_bps > MOST_STRETCH * analysis->limiter.waited_bps;
    if (unmet)
        analysis->limiter = (struct limiter){
            .bucket = {true, analysis->limiter.waited_bps, BURST_MAX_BYTES, .error = 1}};
    if (replayed || misread || unmet)
        analyse_limiter(analysis);
    else
        allow_for_limiter(analysis);
    /* The trains that a host limited can arrive a little faster than they left. */
    double offered_bps =
        fmin(analysis->bandwidth.capacity_bps,
             analysis->bandwidth.limit ? evidence->send_bps / MOST_STRETCH : INFINITY);
    analysis->bandwidth.tested_burst_bytes =
        fmax(limiter_tested_burst(samples, offered_bps), analysis->bandwidth.bucket_bytes);
}
