#include "history/watch/context.h"

#include "archive/route.h"
#include "history/passive_match.h"
#include "history/watch/event.h"

#include <stdlib.h>
#include <string.h>

bool scene_load(struct scene *scene, struct archive *archive, const struct selection *selection)
{
    *scene = (struct scene){.archive = archive};
    return archive_list_series(archive, selection, &scene->series) &&
           archive_list_alarms(archive, 0, &scene->alarms);
}

void scene_free(struct scene *scene)
{
    series_list_free(&scene->series);
    stored_alarms_free(&scene->alarms);
}

const struct series *scene_series(const struct scene *scene, int64_t id)
{
    for (size_t i = 0; i < scene->series.count; i++)
        if (scene->series.items[i].id == id)
            return &scene->series.items[i];
    return NULL;
}

const char *watched_metric(size_t index)
{
    const struct metric *metric = metric_with(TRAIT_ALARMED, index);
    return metric ? metric->key : NULL;
}

/* A passive transfer's rate is as much its application's doing as the path's. */
bool series_is_watched(const struct series *series, const char *metric)
{
    return strcmp(series->probe, PASSIVE_PROBE) != 0 &&
           (series_has(series, metric) || strcmp(metric, REACHABILITY) == 0);
}

static bool is_same_path(const struct series *one, const struct series *other)
{
    return strcmp(one->source, other->source) == 0 && strcmp(one->target, other->target) == 0 &&
           (!*one->family || !*other->family || strcmp(one->family, other->family) == 0);
}

/* When the trouble may have started. Its first samples can pass for noise, so this reaches back as
 * long as the alarm took to settle. */
static struct span onset_of(const struct stored_alarm *alarm)
{
    nanos last_good = alarm->raised;
    nanos began = alarm->raised;
    json_time_at(alarm->detail, "last_good", &last_good);
    json_time_at(alarm->detail, "began", &began);
    return (struct span){last_good - (alarm->raised - began), alarm->raised};
}

static bool overlap(struct span one, struct span other)
{
    return one.since <= other.until && other.since <= one.until;
}

/* Loads the traces of the path around the onset, preferring the alarm's own direction. */
static bool load_routes(const struct scene *scene, const struct series *series, struct span onset,
                        struct route_history *history)
{
    const struct series *traced = NULL;
    for (size_t i = 0; i < scene->series.count; i++) {
        const struct series *other = &scene->series.items[i];
        if (is_same_path(series, other) && series_has(other, "route") &&
            other->first <= onset.until && other->last >= onset.since - 2 * DAY &&
            (!traced || strcmp(other->direction, series->direction) == 0))
            traced = other;
    }
    *history = (struct route_history){0};
    struct span span = {MAX(0, onset.since - 2 * DAY), onset.until + DAY};
    return !traced || archive_route_history(scene->archive, traced, span, history);
}

static void set_route(json_t *detail, const struct route_history *history, struct span onset)
{
    nanos began = 0;
    json_time_at(detail, "began", &began);
    const struct route_period *change = NULL;
    bool is_covered = false;
    for (size_t i = 0; i < history->count; i++) {
        const struct route_period *period = &history->items[i];
        is_covered |= period->first < began && period->last >= began;
        if (period->is_change && overlap(onset, (struct span){period[-1].last, period->first}) &&
            (!change || llabs(period->first - began) < llabs(change->first - began)))
            change = period;
    }
    json_put_text(detail, "route.state", change ? "changed" : is_covered ? "same" : "unknown");
    if (!change)
        return;
    json_put_time(detail, "route.time", change->first);
    json_put(detail, "route.hops", routes_difference(change[-1].hops, change->hops));
}

static const char *route_at(const struct route_history *history, nanos time)
{
    size_t count = history->count;
    while (count > 1 && history->items[count - 1].first > time)
        count--;
    return count ? history->items[count - 1].hops : "";
}

static json_t *shared_hops(const char *one, const char *other)
{
    json_t *shared = json_array();
    char hop[ROUTE_HOP_BYTES];
    char other_hop[ROUTE_HOP_BYTES];
    while (route_next_hop(&one, hop)) {
        bool is_shared = false;
        for (const char *rest = other; !is_shared && route_next_hop(&rest, other_hop);)
            is_shared = strcmp(hop, other_hop) == 0;
        if (is_shared && strcmp(hop, "*") != 0 && strcmp(hop, "...") != 0)
            json_array_append_new(shared, json_string(hop));
    }
    return shared;
}

/* The alarm that is being given its context. */
struct subject {
    const struct scene *scene;
    struct stored_alarm *alarm;
    const struct series *series;
    struct span onset;
    struct route_history routes;
};

static bool lists(const json_t *list, const char *const *keys, const char *const *texts)
{
    json_each (i, entry, list) {
        size_t key = 0;
        while (keys[key] && json_text_is(entry, keys[key], texts[key]))
            key++;
        if (!keys[key])
            return true;
    }
    return false;
}

static json_t *add_once(json_t *detail, const char *list, const char *const *keys,
                        const char *const *texts)
{
    if (lists(json_at(detail, list), keys, texts))
        return NULL;
    json_t *entry = json_append_at(detail, list);
    for (size_t i = 0; keys[i]; i++)
        json_put_text(entry, keys[i], texts[i]);
    return entry;
}

static bool add_path(const struct subject *subject, const struct series *other)
{
    json_t *path =
        add_once(subject->alarm->detail, "paths", (const char *[]){"source", "target", NULL},
                 (const char *[]){other->source, other->target});
    if (!path || subject->routes.count == 0)
        return true;
    struct route_history routes;
    bool is_loaded = load_routes(subject->scene, other, subject->onset, &routes);
    if (routes.count)
        json_put(path, "shared_hops",
                 shared_hops(route_at(&subject->routes, subject->onset.until),
                             route_at(&routes, subject->onset.until)));
    route_history_free(&routes);
    return is_loaded;
}

static const char *const probe_keys[] = {"probe", "direction", "metric", NULL};

/* An outage is news even on a path that was slow, and so is a second step in one figure. */
static bool is_one_event(const struct stored_alarm *earlier, const struct stored_alarm *later)
{
    bool is_outage = strcmp(later->metric, REACHABILITY) == 0;
    return earlier < later && (!earlier->cleared || earlier->cleared > later->raised) &&
           is_outage == (strcmp(earlier->metric, REACHABILITY) == 0) &&
           !json_at(earlier->detail, "part_of");
}

static bool add_companion(const struct subject *subject, const struct stored_alarm *other)
{
    json_t *detail = subject->alarm->detail;
    const struct series *series = scene_series(subject->scene, other->series);
    if (!series || (series == subject->series && !strcmp(other->metric, subject->alarm->metric)))
        return true;
    if (!is_same_path(series, subject->series))
        return add_path(subject, series);
    add_once(detail, "agreeing", probe_keys,
             (const char *[]){series->probe, series->direction, other->metric});
    if (is_one_event(other, subject->alarm))
        json_put_text(detail, "part_of", record_text(other->detail, KEY_ID));
    return true;
}

static void add_quiet_probes(const struct subject *subject)
{
    json_t *detail = subject->alarm->detail;
    for (size_t i = 0; i < subject->scene->series.count; i++) {
        const struct series *series = &subject->scene->series.items[i];
        size_t metric = 0;
        while (watched_metric(metric) && !series_is_watched(series, watched_metric(metric)))
            metric++;
        const char *const texts[] = {series->probe, series->direction, watched_metric(metric)};
        if (series != subject->series && watched_metric(metric) &&
            is_same_path(series, subject->series) &&
            overlap(subject->onset, (struct span){series->first, series->last}) &&
            !lists(json_at(detail, "agreeing"), (const char *[]){"probe", "direction", NULL},
                   texts))
            add_once(detail, "quiet", probe_keys, texts);
    }
}

bool context_add(struct scene *scene, size_t index)
{
    struct stored_alarm *all = scene->alarms.items;
    struct subject subject = {scene, &all[index], scene_series(scene, all[index].series),
                              .onset = onset_of(&all[index])};
    if (!subject.series)
        return true;
    bool is_good = load_routes(scene, subject.series, subject.onset, &subject.routes);
    set_route(subject.alarm->detail, &subject.routes, subject.onset);
    size_t first = index;
    while (first > 0 && all[first - 1].raised >= subject.onset.since)
        first--;
    /* A daily probe takes a week to raise its alarm. */
    for (size_t i = first;
         is_good && i < scene->alarms.count && all[i].raised <= subject.onset.until + 2 * WEEK; i++)
        if (overlap(subject.onset, onset_of(&all[i])))
            is_good = add_companion(&subject, &all[i]);
    add_quiet_probes(&subject);
    event_describe(subject.alarm->detail, subject.series, subject.alarm->metric,
                   key_quantity(subject.alarm->metric));
    route_history_free(&subject.routes);
    return is_good;
}
