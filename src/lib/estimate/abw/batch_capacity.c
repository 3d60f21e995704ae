#include "estimate/abw/batch_capacity.h"

#include "estimate/quantile.h"

enum { MOST_BATCHES = 1024, GRID = 200 };

/* The prior: that the link before the narrow one is no faster. */
static const double EQUAL_LINKS_CHANCE = 0.35;
/* Random arrivals give a quarter at most. */
static const double MOST_VARIANCE = 0.6;

struct batches {
    double gaps[MOST_BATCHES]; /* seconds a packet */
    double sizes[MOST_BATCHES];
    size_t count;
    double periods[MOST_BATCHES]; /* of all batches, also those left out above */
    size_t period_count;
};

/* The time that other traffic added to each packet's, as a share of that, given the variance of
 * one gap over its squared mean. It holds for random arrivals of full-sized packets. */
static double stretch(double relative_variance)
{
    double variance = fmin(relative_variance, 0.23);
    return variance > 0 ? (1 - 2 * variance - sqrt(1 - 4 * variance)) / (2 * variance) : 0;
}

static void read_batches(const struct train_samples *samples, const struct batching *batching,
                         struct batches *batches)
{
    struct trace trace;
    for (struct trace_walk walk = trace_walk(samples); trace_next(&walk, &trace);) {
        if (trace.train->gap != 0)
            continue;
        double arrived_share =
            (double)trace.count / (double)(trace.points[trace.count - 1].position + 1);
        batching_thin(batching, &trace);
        for (size_t i = 1; i < trace.count; i++) {
            double period = arrival_gap(&trace, i);
            double packets =
                arrived_share * (double)(trace.points[i].position - trace.points[i - 1].position);
            if (batches->period_count < MOST_BATCHES)
                batches->periods[batches->period_count++] = period;
            if (period > 0.85 * batching->period && period < 2 * batching->period &&
                batches->count < MOST_BATCHES) {
                batches->gaps[batches->count] = period / packets;
                batches->sizes[batches->count++] = packets;
            }
        }
    }
}

static struct batch_spread measure_spread(const struct batches *batches, double bits)
{
    double packets = 0;
    double time = 0;
    for (size_t i = 0; i < batches->count; i++) {
        packets += batches->sizes[i];
        time += batches->sizes[i] * batches->gaps[i];
    }
    double mean_gap = time / packets;
    double squares = 0;
    for (size_t i = 0; i < batches->count; i++)
        squares += pow(batches->sizes[i] * (batches->gaps[i] / mean_gap - 1), 2);
    double count = (double)batches->count;
    return (struct batch_spread){
        .mean_bps = bits / mean_gap,
        .variance = squares / packets * count / (count - 1) * bits / CROSS_PACKET_BITS,
        .count = count,
    };
}

/* A receiver that is slow to wake also makes batches, but each is late by a time of its own. */
static bool cut_by_timer(struct batches *batches)
{
    double usual = quantile(batches->periods, batches->period_count, 0.5);
    size_t regular = 0;
    for (size_t i = 0; i < batches->period_count; i++)
        regular += batches->periods[i] > 0.75 * usual && batches->periods[i] < 1.35 * usual;
    return 3 * regular >= 2 * batches->period_count;
}

struct capacity batch_capacity(const struct train_samples *samples, const struct batching *batching)
{
    struct batches batches = {.count = 0};
    read_batches(samples, batching, &batches);
    if (batches.count < 2)
        return (struct capacity){.bps = NAN};
    double bits = 8 * (double)samples_packet_size(samples);
    struct batch_spread spread = measure_spread(&batches, bits);
    if (spread.variance > MOST_VARIANCE || !cut_by_timer(&batches))
        return capacity_from_noisy_trains(spread.mean_bps, batching->period / 2);
    double fullest = bits / quantile(batches.gaps, batches.count, 0.1);
    /* Errs low, since trains are paced by it and one that is too fast is wasted. */
    double bps = fmax(fullest, spread.mean_bps * (1 + stretch(0.85 * spread.variance)));
    double most = spread.mean_bps * (1 + stretch(spread.variance * (1 + 2 / sqrt(spread.count))));
    return (struct capacity){
        .bps = bps,
        .low_bps = 0.98 * fullest,
        .high_bps = 1.02 * fmax(bps, most),
        .batches = spread,
    };
}

/* That other traffic stretched the trains by `share`, given the load; up to a factor. */
static double stretch_likelihood(const struct batch_spread *spread, double share, double load,
                                 double load_doubt)
{
    /* Timestamps add a little variance of their own. */
    const double noise = 0.01;
    double expected = share / pow(1 + share, 2) + noise;
    double by_variance =
        exp(-pow(log((spread->variance + noise) / expected), 2) / (2 * (2 / spread->count + 0.03)));

    double z = (share - load) / load_doubt;
    double equal_links = exp(-z * z / 2) / (load_doubt * sqrt(2 * M_PI));
    /* Otherwise the link before is up to ten times as fast, evenly on a log scale. */
    double faster_link = erfc(z / M_SQRT2) / 2 / (M_LN10 * (share + 0.02));
    return by_variance *
           (EQUAL_LINKS_CHANCE * equal_links + (1 - EQUAL_LINKS_CHANCE) * faster_link + 1e-3);
}

/* The grid runs from the fullest batches to twice the mean. */
static double grid_bps(const struct capacity *capacity, size_t step)
{
    double least = fmax(capacity->low_bps / 0.98, capacity->batches.mean_bps);
    double most = fmax(least, 2 * capacity->batches.mean_bps);
    return least + (most - least) * (double)step / GRID;
}

static double grid_quantile(const struct capacity *capacity, const double *sums, double share)
{
    size_t step = 0;
    while (step + 1 < GRID && sums[step] < share * sums[GRID - 1])
        step++;
    return grid_bps(capacity, step);
}

struct capacity batch_capacity_given(struct capacity capacity, double available_bps,
                                     double doubt_bps)
{
    const struct batch_spread *spread = &capacity.batches;
    double sums[GRID];
    double sum = 0;
    for (size_t step = 0; step < GRID; step++) {
        double bps = grid_bps(&capacity, step);
        sum += stretch_likelihood(spread, bps / spread->mean_bps - 1, 1 - available_bps / bps,
                                  hypot(doubt_bps / bps, 0.1 * sqrt(spread->variance) + 0.005));
        sums[step] = sum;
    }
    struct capacity better = capacity;
    better.bps = grid_quantile(&capacity, sums, 0.5);
    better.low_bps = 0.98 * grid_quantile(&capacity, sums, 0.05);
    better.high_bps = 1.02 * grid_quantile(&capacity, sums, 0.95);
    return better;
}
