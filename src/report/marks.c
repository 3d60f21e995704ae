/* The moments that a timeline marks: changes of level, alarms and route changes. */
#include "report/pages.h"

#include "history/analysis/changes.h"
#include "history/analysis/daily.h"
#include "stats/quantile.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MARKS = 60 };
/* Changes are sought at about the resolution of the picture. */
enum { CHANGE_POINTS = 2000 };
/* Below this share of the variation, a daily profile is mostly noise. */
#define NOTABLE_CYCLE 0.1
#define NOTABLE_CHANGE 0.05

/* The usual level at that time of day, between the two nearest hours' medians. */
static double usual_level(const struct daily *daily, nanos time)
{
    nanos of_day = (time + DAY - HOUR / 2) % DAY;
    double share = (double)(of_day % HOUR) / HOUR;
    return (1 - share) * daily->hours[of_day / HOUR].median +
           share * daily->hours[(of_day / HOUR + 1) % DAY_HOURS].median;
}

static bool has_cycle(const struct daily *daily, const struct samples *samples)
{
    for (size_t i = 0; i < DAY_HOURS; i++)
        if (!(daily->hours[i].median > 0))
            return false;
    return daily->profile_share > NOTABLE_CYCLE &&
           samples->times[samples->count - 1] - samples->times[0] > 4 * DAY;
}

/* Without the daily cycle, whose every morning would be a change. Lower bounds are left out. */
static bool coarsen(const struct view *view, struct samples *coarse)
{
    const struct samples *samples = &view->samples[0];
    bool is_cyclic = has_cycle(&view->daily, samples);
    size_t step = samples->count / CHANGE_POINTS + 1;
    double *values = calloc(step, sizeof *values);
    bool fits = values;
    for (size_t first = 0; fits && first < samples->count; first += step) {
        size_t count = 0;
        for (size_t i = first; i < MIN(first + step, samples->count); i++)
            if (!isnan(samples->values[i]) && !(samples->flags[i] & SAMPLE_LOWER_BOUND))
                values[count++] = samples->values[i] /
                                  (is_cyclic ? usual_level(&view->daily, samples->times[i]) : 1);
        if (count)
            fits = samples_append(coarse, samples->times[first], quantile(values, count, 0.5), 0);
    }
    free(values);
    return fits;
}

static double size_of(const struct change *change)
{
    return fabs(change->after - change->before);
}

static int largest_first(const void *one, const void *other)
{
    return (size_of(one) < size_of(other)) - (size_of(one) > size_of(other));
}

/* Those of the spread alone, or too small to see, would only clutter the picture. */
static void drop_slight(struct changes *changes)
{
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++)
        if (size_of(&changes->items[i]) > NOTABLE_CHANGE * fabs(changes->items[i].before))
            changes->items[kept++] = changes->items[i];
    changes->count = kept;
}

/* Only the largest, where they would fill the picture. */
static void mark_changes(struct plot *plot, const struct view *view)
{
    enum { MOST_CHANGES = 12 };
    struct samples coarse = {0};
    struct changes changes = {0};
    if (!coarsen(view, &coarse) || !changes_find(&coarse, CHANGE_PRICE, &changes))
        plot->failed = true;
    drop_slight(&changes);
    if (changes.count > MOST_CHANGES)
        qsort(changes.items, changes.count, sizeof *changes.items, largest_first);
    for (size_t i = 0; coarse.times && i < MIN(changes.count, MOST_CHANGES); i++)
        plot_add_mark(plot, nanos_to_seconds(coarse.times[changes.items[i].index]), PLOT_GREEN,
                      changes.count > MOST_CHANGES ? "big change" : "change");
    free(changes.items);
    samples_release(&coarse);
}

void mark_events(struct plot *plot, const struct path *path, const struct view *view, size_t metric)
{
    if (metric == 0 && view->routes.count == 0)
        mark_changes(plot, view);
    for (const struct view *other = path->views; other != path->views + path->count; other++)
        for (size_t i = other->routes.count; i-- > 1 && other->routes.count - i <= MOST_MARKS;)
            if (other->routes.items[i].is_change)
                plot_add_mark(plot, nanos_to_seconds(other->routes.items[i].first), PLOT_PURPLE,
                              "route change");
    for (size_t i = 0; i < view->alarms.count; i++) {
        const struct stored_alarm *alarm = &view->alarms.items[i];
        if (strcmp(alarm->metric, view->shown[metric]->key) == 0 ||
            (metric == 0 && strcmp(alarm->metric, "reachability") == 0))
            plot_add_mark(plot, nanos_to_seconds(alarm->raised), PLOT_RED, "alarm");
    }
}
