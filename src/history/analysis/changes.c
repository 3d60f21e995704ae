/* A Viterbi pass over (level, scale) states, with a Student-t cost and a price for each change.
 * The states come from windows of the series itself and live only while they are of use, so there
 * is no grid to fit to a unit or a range, and the time is linear. */
#include "history/analysis/changes.h"

#include "base/macros.h"
#include "stats/quantile.h"

#include <stdlib.h>
#include <string.h>

#define FREEDOM 2.0       /* of the t distribution */
#define LEAST_SCALE 0.008 /* as a share of the level: finer detail is not worth a change */
#define WIDEN 2.0         /* scale over median deviation: a short window understates the spread */

static const size_t window_sizes[] = {4, 16, 64, 256};
enum { LONGEST_WINDOW = 256, MOST_STATES = 64, MOST_REFITTED = 1024, REFIT_ROUNDS = 4 };

struct state {
    double level, sharpness, entry_cost;
    double cost;    /* of the best way to be in it now, above the best of all */
    size_t since;   /* where that way entered it */
    size_t expires; /* the end of its window */
};

struct search {
    const double *values;
    size_t count;
    double price, typical_size;
    struct state states[MOST_STATES];
    size_t state_count;
};

static struct state *free_state(struct search *search)
{
    if (search->state_count < MOST_STATES)
        return &search->states[search->state_count++];
    struct state *worst = search->states;
    for (size_t i = 1; i < MOST_STATES; i++)
        worst = search->states[i].cost > worst->cost ? &search->states[i] : worst;
    return worst;
}

static double least_scale(const struct search *search, double level)
{
    return LEAST_SCALE * (level != 0 ? fabs(level) : search->typical_size);
}

static void add_state(struct search *search, size_t now, size_t from, size_t size)
{
    double window[LONGEST_WINDOW];
    size = MIN(size, search->count - from);
    memcpy(window, search->values + from, size * sizeof *window);
    struct centre centre = centre_of(window, size);
    double scale = fmax(WIDEN * centre.deviation, least_scale(search, centre.median));
    *free_state(search) = (struct state){.level = centre.median,
                                         .sharpness = 1 / (scale * sqrt(FREEDOM)),
                                         .entry_cost = log(scale),
                                         .cost = search->price,
                                         .since = now,
                                         .expires = from + size};
}

/* Windows overlap by half, and each is on offer from one length before its start. */
static void offer_states(struct search *search, size_t now)
{
    for (size_t i = 0; i < COUNT_OF(window_sizes); i++) {
        size_t size = window_sizes[i];
        if (now % (size / 2) != 0)
            continue;
        for (size_t from = now ? now + size : 0; from <= now + size && from < search->count;
             from += size / 2)
            add_state(search, now, from, size);
    }
}

/* For a distance in units of the scale times the root of FREEDOM. */
static double misfit(double distance)
{
    return (FREEDOM + 1) / 2 * log(1 + distance * distance);
}

/* Returns where the last stretch of the best way through sample `now` begins. */
static size_t advance(struct search *search, size_t now)
{
    struct state best = {.cost = INFINITY, .since = now};
    for (size_t i = 0; i < search->state_count; i++) {
        struct state *state = &search->states[i];
        double distance = (search->values[now] - state->level) * state->sharpness;
        state->cost += state->entry_cost + misfit(distance);
        if (state->cost < best.cost)
            best = *state;
    }
    for (size_t i = search->state_count; i-- > 0;) {
        struct state *state = &search->states[i];
        state->cost -= best.cost;
        if (state->cost <= search->price)
            continue;
        state->cost = search->price;
        state->since = now + 1;
        if (now >= state->expires)
            *state = search->states[--search->state_count];
    }
    return best.since;
}

static struct centre centre_between(const double *values, size_t from, size_t to, double *scratch)
{
    memcpy(scratch, values + from, (to - from) * sizeof *values);
    return centre_of(scratch, to - from);
}

static double typical_size(const double *values, size_t count, double *scratch)
{
    size_t sized = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0)
            scratch[sized++] = fabs(values[i]);
    return sized ? quantile(scratch, sized, 0.5) : 1;
}

/* The cost of a stretch under the level and scale that suit it best, by expectation-maximisation.
 */
static double refitted_cost(const struct search *search, size_t from, size_t to, double *scratch)
{
    struct centre centre = centre_between(search->values, from, to, scratch);
    double level = centre.median;
    double least = least_scale(search, level);
    double scale = fmax(centre.deviation, least);
    for (int round = 0; round < REFIT_ROUNDS; round++) {
        double weights = 0;
        double sum = 0;
        double squares = 0;
        for (size_t i = from; i < to; i++) {
            double distance = (search->values[i] - level) / scale;
            double weight = 1 / (FREEDOM + distance * distance);
            weights += weight;
            sum += weight * distance;
            squares += weight * distance * distance;
        }
        level += scale * sum / weights;
        scale = fmax(scale * sqrt(squares / weights), least);
    }
    double cost = 0;
    for (size_t i = from; i < to; i++)
        cost += log(scale) + misfit((search->values[i] - level) / (scale * sqrt(FREEDOM)));
    return cost;
}

/* The pass also changes state when a later window merely describes the same noise better. Such a
 * change gains nothing once both sides are fitted afresh.
 * `starts[i]` is where the stretch that ends with sample i begins. */
static void drop_idle_changes(const struct search *search, size_t *starts, double *scratch)
{
    for (size_t end = search->count; starts[end - 1] > 0;) {
        size_t at = starts[end - 1];
        size_t from = MAX(starts[at - 1], at - MIN(at, MOST_REFITTED));
        size_t to = MIN(end, at + MOST_REFITTED);
        double gain = refitted_cost(search, from, to, scratch) -
                      refitted_cost(search, from, at, scratch) -
                      refitted_cost(search, at, to, scratch);
        if (gain < search->price)
            starts[end - 1] = starts[at - 1];
        else
            end = at;
    }
}

static bool trace_back(const struct search *search, const size_t *starts, double *scratch,
                       struct changes *changes)
{
    size_t count = 0;
    for (size_t start = starts[search->count - 1]; start > 0; start = starts[start - 1])
        count++;
    changes->items = calloc(count + 1, sizeof *changes->items);
    if (!changes->items)
        return false;
    changes->count = count;
    for (size_t end = search->count; end > 0; end = starts[end - 1], count--) {
        struct centre centre = centre_between(search->values, starts[end - 1], end, scratch);
        changes->items[count].before = centre.median;
        changes->items[count].spread_before = centre.deviation;
        if (count > 0)
            changes->items[count - 1] = (struct change){
                .index = starts[end - 1], .after = centre.median, .spread_after = centre.deviation};
    }
    return true;
}

static void count_gaps_in(const struct samples *samples, struct changes *changes)
{
    for (size_t i = 0, valued = 0, next = 0; next < changes->count; i++)
        if (isfinite(samples->values[i]) && valued++ == changes->items[next].index)
            changes->items[next++].index = i;
}

bool changes_find(const struct samples *samples, double price, struct changes *changes)
{
    *changes = (struct changes){0};
    double *values = calloc(2 * samples->count + 1, sizeof *values);
    size_t *starts = calloc(samples->count + 1, sizeof *starts);
    bool fits = values && starts;
    struct search search = {.values = values, .price = price};
    for (size_t i = 0; fits && i < samples->count; i++)
        if (isfinite(samples->values[i]))
            values[search.count++] = samples->values[i];
    if (search.count > 0) {
        double *scratch = values + search.count;
        search.typical_size = typical_size(values, search.count, scratch);
        for (size_t now = 0; now < search.count; now++) {
            offer_states(&search, now);
            starts[now] = advance(&search, now);
        }
        drop_idle_changes(&search, starts, scratch);
        fits = trace_back(&search, starts, scratch, changes);
        count_gaps_in(samples, changes);
    }
    free(values);
    free(starts);
    return fits;
}
