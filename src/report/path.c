/* A path's data, and the wording that every page shares. */
#include "report/pages.h"

#include "report/site.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The idle round trip that the MTU and route probes note in passing is not their subject. */
static void choose_metrics(struct view *view)
{
    const struct series *series = view->series;
    bool has_rate = series_has(series, "throughput_bps") || series_has(series, "available_bps");
    bool is_structural =
        !has_rate && (series_has(series, "mtu_bytes") || series_has(series, "route"));
    for (size_t i = 0; i < METRICS && view->count < MOST_SHOWN; i++)
        if (metric_table[i].title && series_has(series, metric_table[i].key) &&
            (!is_structural || shown_quantity(&metric_table[i]) == QUANTITY_NUMBER))
            view->shown[view->count++] = &metric_table[i];
}

nanos last_time(const struct samples *samples)
{
    return samples->count ? samples->times[samples->count - 1] : 0;
}

bool is_stale(const struct samples *samples, nanos time)
{
    enum { GAPS_SEEN = 20 };
    size_t gaps = MIN(samples->count ? samples->count - 1 : 0, GAPS_SEEN);
    nanos last = last_time(samples);
    nanos gap = gaps ? (last - samples->times[samples->count - 1 - gaps]) / (nanos)gaps : DAY;
    return (time - last - HOUR) / 3 > gap;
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

static bool view_load(struct report *report, struct view *view)
{
    struct archive *archive = report->archive;
    choose_metrics(view);
    for (size_t i = 0; i < MAX(view->count, 1); i++)
        if (!archive_load(archive, view->series, view->count ? view->shown[i]->key : "value",
                          report->span, &view->samples[i]))
            return false;
    if (!daily_find(&view->samples[0], &view->daily))
        return failure_set_errno(report->failure, "cannot read a path");
    view->last_record = archive_last_record(archive, view->series);
    return load_alarms(report, view) &&
           archive_route_history(archive, view->series, report->span, &view->routes);
}

/* Adds the options in which another series of its probe and direction differs. */
static void name_view(const struct report *report, const struct path *path, struct view *view)
{
    const struct series *series = view->series;
    json_t *apart = json_object();
    const char *family = "";
    for (const struct view *other = path->views; other != path->views + path->count; other++) {
        if (strcmp(other->series->probe, series->probe) != 0 ||
            strcmp(other->series->direction, series->direction) != 0)
            continue;
        if (strcmp(other->series->family, series->family) != 0)
            family = series->family;
        json_each_member (key, value, record_get(view->last_record, KEY_OPTIONS))
            if (!json_equal(value,
                            json_object_get(record_get(other->last_record, KEY_OPTIONS), key)))
                json_object_set(record_object(apart, KEY_OPTIONS), key, value);
    }
    struct text settings = {0};
    text_add_settings(&settings, &report->names, family, apart);
    struct text name = {0};
    text_add(&name, "%s%s%s%s", names_show_probe(&report->names, series->probe),
             strcmp(series->direction, "reverse") ? "" : " reverse", settings.length ? " " : "",
             settings.length ? settings.data : "");
    text_copy_printable(view->name, sizeof view->name, name.data ? name.data : "");
    free(name.data);
    free(settings.data);
    json_decref(apart);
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
    const char *source = names_show(&report->names, NAME_OF_HOST, series->source);
    snprintf(path->title, sizeof path->title, "%s \u2192 %s", source,
             names_show(&report->names, NAME_OF_HOST, series->target));
    while (path->count < count) {
        struct view *view = &path->views[path->count];
        view->series = &series[path->count++];
        if (!view_load(report, view))
            return false;
        path->last = MAX(path->last, last_time(&view->samples[0]));
    }
    for (struct view *view = path->views; view != path->views + count; view++) {
        name_view(report, path, view);
        view->is_retired = view->samples[0].count == 0 || is_stale(&view->samples[0], path->last);
    }
    return true;
}

void path_free(struct path *path)
{
    for (struct view *view = path->views; view && view != path->views + path->count; view++) {
        for (size_t i = 0; i < MOST_SHOWN; i++)
            samples_release(&view->samples[i]);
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

const char *metric_label(const char *key)
{
    const struct metric *metric = metric_find(key);
    return metric && metric->title ? metric->title : key;
}

void view_add_link(struct text *page, const struct view *view)
{
    text_add(page, "<a href=\"#series-%lld\">", (long long)view->series->id);
    text_add_html(page, view->name);
    text_add(page, "</a>");
}

static const char style[] =
    "h1{font-size:1.6rem;margin:.4rem 0}h2{margin-top:2.4rem;font-size:1.25rem}\n"
    "h1,h2,a,li{overflow-wrap:anywhere}.note,dt{color:#555;font-size:.85rem}\n"
    ".path{border-left:5px solid #009e73;background:#f6f7f8;padding:.5rem .8rem;margin:.7rem 0}\n"
    ".path>a{font-weight:600;margin-right:.5rem}.state{float:right;margin-left:.6rem;font-weight:"
    "600;color:#00694c}\n"
    ".alarm{border-color:#c21807}.alarm .state,.worse{color:#c21807}\n"
    ".failing{border-color:#e69f00}.failing .state{color:#8a5a00}\n"
    ".stale{border-color:#999}.stale .state{color:#555}\n"
    "dl{clear:both;display:grid;grid-template-columns:repeat(auto-fill,minmax(8.7rem,1fr));"
    "gap:.4rem .8rem;margin:.3rem 0}dd{margin:0}dd small{white-space:nowrap}\n"
    "dd svg{display:block;width:8rem;height:1.6rem;fill:none;stroke:#0072b2;stroke-width:1.5}\n"
    ".studies{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(22rem,100%),1fr));"
    "gap:0 1.5rem}figure{margin:.8rem 0}mark{background:#ffe08a}\n"
    "dt b{font-weight:400;font-style:italic}.path>.note{display:inline-block}\n"
    "ul{padding-left:1.2rem}li{margin:.4rem 0}li li{font-size:.85rem}h2+p{margin-top:-.6rem}\n";

void page_open(struct text *page, const char *title)
{
    html_open(page, title, style);
    html_element(page, "h1", title);
}

bool page_finish(const struct report *report, struct text *page, const char *name)
{
    text_add(page, "<p class=\"note\">Made by Sonde at %s. Times are in UTC.</p>\n",
             minute_phrase(report->now).text);
    html_close(page);
    return folder_put(report->folder, name, text_finish(page), report->failure);
}
