#include "probes/abw/estimate/backlog.h"

#include "probes/abw/estimate/fitted.h"
#include "probes/abw/estimate/shaper.h"
#include "stats/quantile.h"

/* Seconds. Retransmissions and scheduling on a radio take less. A longer wait is an outage, as in a
 * handover, which says nothing of the times that no train saw. */
static const double SHORTEST_STALL = 0.1;
/* Seconds that LTE takes to send a lost block again. Turns on a Wi-Fi channel are shorter. */
static const double HARQ_ROUND_TRIP = 0.008;

/* The backlogged steps of one train, together. */
struct service {
    double bits, arriving, sending; /* the last two are seconds */
    double steps;
    double squares;    /* of each step's distance from the train's own rate, in seconds */
    double start, end; /* of the whole train, at the receiver */
    bool paced;
    bool lower_bound; /* it had no backlog, so `bits` and `arriving` are those of the whole train */
    double stalled;   /* seconds in which nothing came, which are not in `arriving` */
    double held;      /* seconds of `arriving`, in steps far longer than the usual one */
};

struct services {
    struct service items[SAMPLES_MAX_TRAINS];
    size_t count;
    double stalled;
    double latest_bps;
};

static double service_bps(const struct service *service, double utilisation)
{
    return service->bits /
           (service->arriving - utilisation * fmin(service->sending, service->arriving));
}

/* From point `from` on, with the steps of trains that arrive `mean_gap` apart. */
static struct service read_service(struct curve *curve, size_t from, double mean_gap,
                                   double usual_step)
{
    struct service service = {.start = curve->points[0].sent + curve->minimum_delay,
                              .end = curve->points[curve->count - 1].arrived,
                              .paced = curve->train->gap > 0};
    double shortest_stall = fmax(SHORTEST_STALL, ENOUGH_STEPS * mean_gap);
    double shortest_hold = fmax(HARQ_ROUND_TRIP, 2 * usual_step);
    double first_wait = curve->points[0].arrived - service.start;
    service.stalled = first_wait > shortest_stall ? first_wait : 0;
    uint32_t first = curve->points[from].position;
    curve_keep_steps(curve, mean_gap);
    double time_squares = 0;
    double products = 0;
    double bit_squares = 0;
    for (size_t i = 1; i < curve->count; i++) {
        double bits = train_bits(curve->train) * delivered_between(curve, i - 1, i);
        double time = arrival_gap(curve, i);
        service.stalled += time > shortest_stall ? time : 0;
        if (time > shortest_stall || curve->points[i - 1].position < first ||
            !step_is_backlogged(curve, i))
            continue;
        service.bits += bits;
        service.arriving += time;
        service.held += fmax(0, time - shortest_hold);
        service.sending += curve->points[i].sent - curve->points[i - 1].sent;
        service.steps++;
        time_squares += time * time;
        products += time * bits;
        bit_squares += bits * bits;
    }
    double pace = service.arriving / service.bits;
    if (service.steps == 0)
        return service;
    service.squares = fmax(0, time_squares - 2 * pace * products + pace * pace * bit_squares);
    /* A link that kept the train waiting for longer than its usual steps was serving nothing. */
    if (from == 0) {
        service.arriving += fmax(0, first_wait - service.stalled - 2 * usual_step);
        service.held += fmax(0, first_wait - service.stalled - shortest_hold);
    }
    /* A train tends to end in one of the larger steps, which is left out for having no backlog
     * behind it. This is what such a step brings beyond its share (the inspection paradox). */
    service.bits += fmax(0, bit_squares - products / pace) / service.bits;
    return service;
}

static void read_services(struct services *services, const struct train_samples *samples,
                          const struct dispersion *dispersion, bool shaped)
{
    struct curve curve;
    for (struct curve_walk walk = curve_walk(samples, FULL_SIZED_KINDS);
         curve_next(&walk, &curve);) {
        struct knee knee = shaped ? knee_find(&curve) : (struct knee){0};
        /* Without a knee, only a train that was meant to outlast the bucket found it empty. */
        if (shaped && !knee.found && curve.train->kind != TRAIN_BUCKET)
            continue;
        size_t from = knee.found ? knee.tail_from : 0;
        double gap = mean_arrival_gap(&curve, from, curve.count - 1);
        double send_gap = nanos_to_seconds(curve.train->gap);
        /* A short train can fit in one step, and then seems far faster than the link ever is. */
        double bits = train_bits(curve.train) * delivered_between(&curve, 0, curve.count - 1);
        struct service service =
            read_service(&curve, from, shaped ? gap : fmax(gap, dispersion->gap / MOST_STRETCH),
                         dispersion->step);
        services->stalled += service.stalled;
        service.lower_bound = service.steps == 0 || gap < fitted.least_spreading * send_gap;
        if (service.lower_bound) {
            service.bits = bits;
            service.sending = 0;
            /* The first step may have taken any time to fill. */
            service.arriving = service.end - service.start - service.stalled + dispersion->step;
        }
        if (service.arriving > 0 && !(shaped && service.lower_bound)) {
            services->items[services->count++] = service;
            services->latest_bps = service.bits / service.arriving;
        }
    }
}

static double pooled_bps(const struct services *services, double utilisation)
{
    double bits = 0;
    double time = 0;
    for (const struct service *one = services->items; one < services->items + services->count;
         one++) {
        bits += one->lower_bound ? 0 : one->bits;
        time += one->lower_bound ? 0 : one->bits / service_bps(one, utilisation);
    }
    return bits / time;
}

/* A lower bound is news only if it lies above the others, and leaving that out would read low. */
static void drop_low_bounds(struct services *services, double bps)
{
    size_t kept = 0;
    for (size_t i = 0; i < services->count; i++)
        if (!services->items[i].lower_bound || !(service_bps(&services->items[i], 0) < bps))
            services->items[kept++] = services->items[i];
    services->count = kept;
}

/* The variance that the unevenness of the steps adds to a train's time, for each of its bits. */
static double variance_per_bit(const struct services *services)
{
    double squares = 0;
    double bits = 0;
    for (const struct service *one = services->items; one < services->items + services->count;
         one++) {
        squares += one->lower_bound ? 0 : one->squares;
        bits += one->lower_bound ? 0 : one->bits * (1 - 1 / one->steps);
    }
    return bits > 0 ? squares / bits : INFINITY;
}

/* The 95th percentile of Student's t, by the first terms of its Cornish-Fisher expansion. */
static double student_95(double degrees)
{
    double z = NORMAL_95TH_PERCENTILE;
    return z + z * (z * z + 1) / (4 * fmax(degrees - 0.8, 0.2));
}

struct slope {
    double value, margin;
};

/* The trains of one kind as one point: seconds a bit, to send and to arrive. */
struct pace {
    double trains, bits, sending, arriving;
    double margin; /* of `arriving` */
};

static struct pace pace_of(const struct services *services, bool paced)
{
    struct pace pace = {0};
    double squares = 0;
    for (const struct service *one = services->items; one < services->items + services->count;
         one++) {
        if (one->paced != paced || one->lower_bound)
            continue;
        pace.trains++;
        pace.bits += one->bits;
        pace.sending += one->sending;
        pace.arriving += one->arriving;
        squares += pow(one->arriving, 2) / one->bits;
    }
    double scatter = fmax(0, squares - pow(pace.arriving, 2) / pace.bits);
    double between = student_95(pace.trains - 1) * sqrt(scatter / (pace.trains - 1));
    double within = NORMAL_95TH_PERCENTILE * sqrt(variance_per_bit(services));
    pace.margin = fmax(within, pace.trains > 2 ? between : 0) / sqrt(pace.bits);
    pace.sending /= pace.bits;
    pace.arriving /= pace.bits;
    return pace;
}

/* How much longer paced trains took to arrive than back-to-back ones, for the longer time that they
 * took to send. */
static struct slope fit_utilisation(const struct services *services)
{
    struct pace fast = pace_of(services, false);
    struct pace paced = pace_of(services, true);
    double lever = paced.sending - fast.sending;
    if (!(lever > 0))
        return (struct slope){0, INFINITY};
    return (struct slope){(paced.arriving - fast.arriving) / lever,
                          hypot(paced.margin, fast.margin) / lever};
}

/* Each train stands for the time that is nearer to it than to its neighbours. */
static double time_stood_for(const struct services *services, size_t i)
{
    const struct service *one = &services->items[i];
    double before = i > 0 ? one->start - one[-1].end : NAN;
    double after = i + 1 < services->count ? one[1].start - one->end : NAN;
    double unseen = isnan(before) ? after : isnan(after) ? before : (before + after) / 2;
    return one->end - one->start - one->stalled + fmax(unseen, 0);
}

struct backlog backlog_fit(const struct train_samples *samples, const struct dispersion *dispersion,
                           bool shaped)
{
    struct services services = {.count = 0};
    read_services(&services, samples, dispersion, shaped);
    double bps = 8 * (double)samples->packet_size / dispersion->gap;
    if (services.count == 0)
        return (struct backlog){bps, bps, bps, bps, .latest_bps = bps};
    struct slope slope = fit_utilisation(&services);
    /* A bucket is even, so its unevenness is cross traffic. A radio's is its own. */
    bool seen = slope.value > (shaped ? 0 : fitted.load_significance * slope.margin);
    /* Against a prior that has any utilisation within its margin, a vague slope counts for less. */
    double utilisation = seen ? fmin(slope.value, 1 - 1e-3) / (1 + slope.margin * slope.margin) : 0;

    /* Where the rate varies, paced trains have a backlog only while it is low, which looks like
     * load. One that built no queue shows how much load there can be. */
    for (const struct service *one = services.items; one < services.items + services.count; one++)
        if (one->lower_bound && one->paced)
            utilisation =
                fmin(utilisation, fmax(0, 1 - service_bps(one, 0) / pooled_bps(&services, 0)));
    double pooled = pooled_bps(&services, utilisation);
    drop_low_bounds(&services, pooled);

    double bits = 0;
    double steps = 0;
    for (size_t i = 0; i < services.count; i++) {
        bits += services.items[i].bits;
        steps += services.items[i].steps;
    }
    double per_bit = variance_per_bit(&services) * pooled * pooled;
    /* How much the rate itself varies is what the unevenness of the steps leaves unexplained. */
    double excess = -per_bit * (double)(services.count - 1);
    for (size_t i = 0; i < services.count; i++)
        excess += services.items[i].bits *
                  pow(log(service_bps(&services.items[i], utilisation) / pooled), 2);
    /* Up to a standard deviation of that sum of squares is chance. */
    double varying = fmax(excess - per_bit * sqrt(2 * (double)(services.count - 1)), 0) / bits;

    /* A train's weight is the time that it stands for, as far as its own rate is to be believed. */
    double weights = 0;
    double squares = 0;
    double sum = 0;
    double held = 0;
    for (size_t i = 0; i < services.count; i++) {
        const struct service *one = &services.items[i];
        double reliability = varying > 0 ? varying / (varying + per_bit / one->bits) : 0;
        double weight =
            one->arriving + reliability * fmax(time_stood_for(&services, i) - one->arriving, 0);
        weights += weight;
        squares += weight * weight;
        sum += weight * service_bps(one, utilisation);
        held += weight * one->held / one->arriving;
    }
    double span = services.items[services.count - 1].end - services.items[0].start;
    double stalled_share = services.stalled / fmax(span, 2 * services.stalled + 1e-9);
    double capacity = sum / weights * (1 - stalled_share);
    double margin = sqrt(pow(NORMAL_95TH_PERCENTILE, 2) * per_bit / bits +
                         pow(student_95(fmax(weights * weights / squares - 1, 2)), 2) * varying *
                             squares / (weights * weights) +
                         pow(2 * FRAMING_ERROR, 2) + pow(stalled_share / 2, 2));
    /* However even the steps were, the next might have taken twice as long. */
    margin = fmax(margin, shaped ? 0 : 1 / steps);
    /* Trains offered a little above A pin it down better than they do the utilisation. */
    double load_margin = utilisation > 0 || shaped ? fmin(slope.margin, 1) : 0;
    margin = fmin(hypot(margin, load_margin), 1);
    /* A load that is likely but was not seen for sure stays in the range. */
    double hinted = utilisation == 0 && slope.value > slope.margin * 3 / 4 ? slope.value : 0;
    /* A radio delivers in order, so after a retransmission or a handover it hands over at once all
     * that it carried meanwhile. A train ends too soon to show how much that could have been. */
    double made_up = 1 / ((1 - fmin(held / weights, 0.5)) * (1 - stalled_share)) - 1;
    /* With a single backlogged step or none, the trains have shown little more than a lower bound.
     */
    double unshown = steps <= 1 && !shaped ? MOST_STRETCH * bps - capacity : 0;
    return (struct backlog){
        .capacity_bps = capacity,
        .available_bps = capacity * (1 - utilisation),
        .below_bps = capacity * fmin(margin + hinted, 1),
        .above_bps = fmax(capacity * hypot(margin, made_up), unshown),
        .deviation_bps = capacity * sqrt(varying),
        .latest_bps = services.latest_bps,
        .trains = services.count,
    };
}
