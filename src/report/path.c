/* A path's data. */
#include "report/pages.h"

#include "report/site.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUALLY_SHOWN = 3 };

/* Until then, its last figure stays in the overview as stale. */
#define RETIREMENT WEEK

static bool has_alarmed(const struct view *view, const char *metric)
{
    for (size_t i = 0; i < view->alarms.count; i++)
        if (strcmp(view->alarms.items[i].metric, metric) == 0)
            return true;
    return false;
}

/* The idle round trip that the MTU and route probes note in passing is not their subject. */
static void choose_metrics(struct view *view)
{
    const struct series *series = view->series;
    bool has_rate = series_has(series, "throughput_bps") || series_has(series, "available_bps");
    bool is_structural =
        !has_rate && (series_has(series, "mtu_bytes") || series_has(series, "route"));
    for (const struct metric *metric = metric_table;
         metric != metric_table + METRICS && view->count < MOST_SHOWN; metric++) {
        bool is_usual = view->count < USUALLY_SHOWN &&
                        (!is_structural || shown_quantity(metric) == QUANTITY_NUMBER);
        if (metric->title && series_has(series, metric->key) &&
            (is_usual || has_alarmed(view, metric->key)))
            view->shown[view->count++] = metric;
    }
}

nanos last_time(const struct samples *samples)
{
    return samples->count ? samples->times[samples->count - 1] : 0;
}

static bool is_stale(const struct samples *samples, nanos time)
{
    enum { GAPS_SEEN = 20 };
    size_t gaps = MIN(samples->count ? samples->count - 1 : 0, GAPS_SEEN);
    nanos last = last_time(samples);
    nanos gap = gaps ? (last - samples->times[samples->count - 1 - gaps]) / (nanos)gaps : DAY;
    return time > last && (time - last - HOUR) / 3 > gap;
}

/* As they stood at the end of the span. */
static bool load_alarms(struct report *report, struct view *view)
{
    struct stored_alarms *alarms = &view->alarms;
    if (!archive_list_alarms(report->archive, view->series->id, alarms))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < alarms->count; i++) {
        struct stored_alarm alarm = alarms->items[i];
        alarm.cleared = alarm.cleared < report->span.until ? alarm.cleared : 0;
        if (alarm.raised >= report->span.until ||
            (alarm.cleared && alarm.cleared < report->span.since))
            json_decref(alarm.detail);
        else
            alarms->items[kept++] = alarm;
    }
    alarms->count = kept;
    return true;
}

static bool load_samples(struct report *report, struct view *view)
{
    const char *keys[MOST_SHOWN] = {key_path(METRIC_VALUE)};
    bool shows_trip = false;
    for (size_t i = 0; i < view->count; i++) {
        keys[i] = view->shown[i]->key;
        shows_trip |= view->shown[i] == &metric_table[METRIC_IDLE_RTT_MEDIAN_S];
    }
    const char *trip_keys[] = {[TRIP_LEAST] = key_path(METRIC_IDLE_RTT_MIN_S),
                               [TRIP_HIGH] = key_path(METRIC_IDLE_RTT_P95_S),
                               [TRIP_LOSS] = key_path(METRIC_IDLE_RTT_LOSS_RATIO)};
    return archive_load_several(report->archive, view->series, keys, MAX(view->count, 1),
                                report->span, view->samples) &&
           (!shows_trip || archive_load_several(report->archive, view->series, trip_keys,
                                                TRIP_PARTS, report->span, view->trip));
}

static bool view_load(struct report *report, struct view *view)
{
    if (!load_alarms(report, view))
        return false;
    choose_metrics(view);
    if (!load_samples(report, view))
        return false;
    if (!daily_find(&view->samples[0], &view->daily))
        return failure_set_errno(report->failure, "cannot read a path");
    view->last_record = archive_record_before(report->archive, view->series, report->span.until);
    return archive_route_history(report->archive, view->series, report->span, &view->routes);
}

static void name_path(const struct report *report, const struct series *series, struct path *path)
{
    struct text title = {0};
    text_add_ends(&title, &report->names, series->source, "\u2192", series->target);
    text_copy_printable(path->title, sizeof path->title,
                        title.length ? title.data : "Imported results");
    free(title.data);
}

bool path_load(struct report *report, const struct series *series, size_t count, struct path *path)
{
    *path = (struct path){.views = calloc(count, sizeof *path->views)};
    if (!path->views)
        return failure_set_errno(report->failure, "cannot read a path");
    /* A number, which outlasts new series and gives no name away. */
    int64_t oldest = series->id;
    for (size_t i = 0; i < count; i++)
        oldest = MIN(oldest, series[i].id);
    snprintf(path->file, sizeof path->file, SITE_PREFIX "%lld", (long long)oldest);
    name_path(report, series, path);
    while (path->count < count) {
        struct view *view = &path->views[path->count];
        view->series = &series[path->count++];
        if (!view_load(report, view))
            return false;
        path->last = MAX(path->last, last_time(&view->samples[0]));
    }
    for (struct view *view = path->views; view != path->views + count; view++) {
        const struct samples *samples = &view->samples[0];
        view->name =
            names_show_series(&report->names, report->archive, view->series, series, count);
        view->is_stale = samples->count == 0 || is_stale(samples, MAX(report->present, path->last));
        view->is_retired = samples->count == 0 || is_stale(samples, path->last - RETIREMENT);
        if (samples->count && (!path->first || samples->times[0] < path->first))
            path->first = samples->times[0];
    }
    return true;
}

void path_free(struct path *path)
{
    for (struct view *view = path->views; view && view != path->views + path->count; view++) {
        for (size_t i = 0; i < MOST_SHOWN; i++)
            samples_release(&view->samples[i]);
        for (size_t i = 0; i < TRIP_PARTS; i++)
            samples_release(&view->trip[i]);
        stored_alarms_free(&view->alarms);
        route_history_free(&view->routes);
        json_decref(view->last_record);
    }
    free(path->views);
}

struct file_name view_file(const struct path *path, const struct view *view, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%s-%lld%s", path->file, (long long)view->series->id,
             suffix);
    return name;
}

void view_add_link(struct text *page, const struct view *view)
{
    text_add(page, "<a href=\"#series-%lld\">", (long long)view->series->id);
    text_add_html(page, view->name.text);
    text_add(page, "</a>");
}
