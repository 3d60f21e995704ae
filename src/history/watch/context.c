#include "history/watch/context.h"

#include "archive/route.h"
#include "history/passive_match.h"
#include "history/watch/event.h"

#include <stdlib.h>
#include <string.h>

/* When an uplink fails, all paths alarm at once, and each cannot list all the others. */
enum { MOST_PATHS = 50 };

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

static bool has_same_ends(const struct series *one, const struct series *other)
{
    return strcmp(one->source, other->source) == 0 && strcmp(one->target, other->target) == 0;
}

static int by_id(const void *first, const void *second)
{
    int64_t one = ((const struct alarm_place *)first)->series->id;
    int64_t other = ((const struct alarm_place *)second)->series->id;
    return (one > other) - (one < other);
}

/* The series are in order of source and target. */
static bool place_alarms(struct scene *scene)
{
    const struct series *all = scene->series.items;
    size_t count = scene->series.count;
    struct alarm_place *index = calloc(count + 1, sizeof *index);
    if (!index)
        return false;
    for (size_t i = 0; i < count; i++) {
        index[i].series = &all[i];
        index[i].path = i > 0 && has_same_ends(&all[i - 1], &all[i]) ? index[i - 1].path : i;
    }
    qsort(index, count, sizeof *index, by_id);
    for (size_t i = 0; i < scene->alarms.count; i++) {
        const struct stored_alarm *alarm = &scene->alarms.items[i];
        struct alarm_place wanted = {.series = &(struct series){.id = alarm->series}};
        const struct alarm_place *found = bsearch(&wanted, index, count, sizeof *index, by_id);
        if (found)
            scene->places[i] = (struct alarm_place){found->series, found->path, onset_of(alarm)};
    }
    free(index);
    return true;
}

bool scene_load(struct scene *scene, struct archive *archive, const struct selection *selection,
                struct failure *failure)
{
    *scene = (struct scene){.archive = archive};
    if (!archive_list_series(archive, selection, &scene->series) ||
        !archive_list_alarms(archive, 0, &scene->alarms))
        return false;
    scene->places = calloc(scene->alarms.count + 1, sizeof *scene->places);
    scene->counted_for = calloc(scene->series.count + 1, sizeof *scene->counted_for);
    return (scene->places && scene->counted_for && place_alarms(scene)) ||
           failure_set_errno(failure, "cannot look at the alarms");
}

void scene_free(struct scene *scene)
{
    series_list_free(&scene->series);
    stored_alarms_free(&scene->alarms);
    free(scene->places);
    free(scene->counted_for);
}

/* One past the last series with the ends of `place`. */
static size_t path_end(const struct scene *scene, const struct alarm_place *place)
{
    const struct series *all = scene->series.items;
    size_t end = place->path;
    while (end < scene->series.count && has_same_ends(&all[end], &all[place->path]))
        end++;
    return end;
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
    return has_same_ends(one, other) &&
           (!*one->family || !*other->family || strcmp(one->family, other->family) == 0);
}

static bool overlap(struct span one, struct span other)
{
    return one.since <= other.until && other.since <= one.until;
}

/* Loads the traces of the path around the onset, preferring the alarm's own direction. */
static bool load_routes(const struct scene *scene, const struct alarm_place *place,
                        struct span onset, struct route_history *history)
{
    const struct series *series = place->series;
    const struct series *traced = NULL;
    for (size_t i = place->path, end = path_end(scene, place); i < end; i++) {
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
    struct scene *scene;
    size_t index;
    struct stored_alarm *alarm;
    const struct series *series;
    struct span onset;
    struct route_history routes;
    size_t paths; /* others that alarmed with it */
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

static void add_once(json_t *detail, const char *list, const char *const *keys,
                     const char *const *texts)
{
    if (lists(json_at(detail, list), keys, texts))
        return;
    json_t *entry = json_append_at(detail, list);
    for (size_t i = 0; keys[i]; i++)
        json_put_text(entry, keys[i], texts[i]);
}

static bool add_path(struct subject *subject, const struct alarm_place *other)
{
    size_t *counted_for = &subject->scene->counted_for[other->path];
    if (*counted_for == subject->index + 1)
        return true;
    *counted_for = subject->index + 1;
    if (++subject->paths > MOST_PATHS)
        return true;
    json_t *path = json_append_at(subject->alarm->detail, "paths");
    record_set_text(path, KEY_SOURCE, other->series->source);
    record_set_text(path, KEY_TARGET, other->series->target);
    if (subject->routes.count == 0)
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

static bool add_companion(struct subject *subject, size_t index)
{
    json_t *detail = subject->alarm->detail;
    const struct stored_alarm *other = &subject->scene->alarms.items[index];
    const struct alarm_place *place = &subject->scene->places[index];
    const struct series *series = place->series;
    if (series == subject->series && !strcmp(other->metric, subject->alarm->metric))
        return true;
    if (place->path != subject->scene->places[subject->index].path ||
        !is_same_path(series, subject->series))
        return add_path(subject, place);
    add_once(detail, "agreeing", probe_keys,
             (const char *[]){series->probe, series->direction, other->metric});
    if (is_one_event(other, subject->alarm))
        json_put_text(detail, "part_of", record_text(other->detail, KEY_ID));
    return true;
}

static void add_quiet_probes(const struct subject *subject)
{
    json_t *detail = subject->alarm->detail;
    const struct alarm_place *place = &subject->scene->places[subject->index];
    /* An outage has a sharp start, and a series that has had no sample since says nothing of it. */
    struct span tried = subject->onset;
    if (strcmp(subject->alarm->metric, REACHABILITY) == 0)
        json_time_at(detail, "began", &tried.since);
    for (size_t i = place->path, end = path_end(subject->scene, place); i < end; i++) {
        const struct series *series = &subject->scene->series.items[i];
        size_t metric = 0;
        while (watched_metric(metric) && !series_is_watched(series, watched_metric(metric)))
            metric++;
        const char *const texts[] = {series->probe, series->direction, watched_metric(metric)};
        if (series != subject->series && watched_metric(metric) &&
            is_same_path(series, subject->series) &&
            overlap(tried, (struct span){series->first, series->last}) &&
            !lists(json_at(detail, "agreeing"), (const char *[]){"probe", "direction", NULL},
                   texts))
            add_once(detail, "quiet", probe_keys, texts);
    }
}

static void add_cause(const struct subject *subject)
{
    const struct stored_alarm *alarm = subject->alarm;
    if (strcmp(alarm->metric, REACHABILITY) != 0)
        return;
    json_t *record = archive_record_before(subject->scene->archive, subject->series,
                                           alarm->raised + MILLISECOND);
    json_put_text(alarm->detail, "cause", record_text(record, KEY_ERROR_CODE));
    json_decref(record);
}

bool context_add(struct scene *scene, size_t index)
{
    struct stored_alarm *all = scene->alarms.items;
    const struct alarm_place *place = &scene->places[index];
    struct subject subject = {scene, index, &all[index], place->series, .onset = place->onset};
    if (!subject.series)
        return true;
    bool is_good = load_routes(scene, place, subject.onset, &subject.routes);
    set_route(subject.alarm->detail, &subject.routes, subject.onset);
    size_t first = index;
    while (first > 0 && all[first - 1].raised >= subject.onset.since)
        first--;
    /* A daily probe takes a week to raise its alarm. */
    for (size_t i = first;
         is_good && i < scene->alarms.count && all[i].raised <= subject.onset.until + 2 * WEEK; i++)
        if (scene->places[i].series && overlap(subject.onset, scene->places[i].onset))
            is_good = add_companion(&subject, i);
    if (subject.paths > MOST_PATHS)
        json_put(subject.alarm->detail, "more_paths",
                 json_integer((json_int_t)(subject.paths - MOST_PATHS)));
    add_quiet_probes(&subject);
    add_cause(&subject);
    const struct names plain = {0};
    json_put_text(subject.alarm->detail, "series",
                  names_show_series(&plain, scene->archive, subject.series,
                                    &scene->series.items[place->path],
                                    path_end(scene, place) - place->path)
                      .text);
    event_describe(subject.alarm->detail, &plain, key_quantity(subject.alarm->metric));
    route_history_free(&subject.routes);
    return is_good;
}
