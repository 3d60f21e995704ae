/* One path: its alarms, each series, and its routes. */
#include "report/pages.h"

#include "archive/route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The hops that the route before did not have are marked. */
static void add_hops(struct text *page, const struct names *names, const char *route,
                     const char *before)
{
    char hop[ROUTE_HOP_BYTES];
    for (bool is_first = true; route_next_hop(&route, hop); is_first = false) {
        bool is_new = before && !strchr("*.", *hop);
        char old[ROUTE_HOP_BYTES];
        for (const char *rest = before; is_new && route_next_hop(&rest, old);)
            is_new = strcmp(old, hop) != 0;
        text_add(page, "%s%s", is_first ? "" : " \u203a ", is_new ? "<mark>" : "");
        text_add_html(page, names_show(names, NAME_OF_HOP, hop));
        text_add(page, "%s", is_new ? "</mark>" : "");
    }
}

static void add_routes(struct text *page, const struct report *report, const struct view *view)
{
    const struct route_history *routes = &view->routes;
    if (routes->count == 0)
        return;
    text_add(page, "<h3>Route history</h3>\n<ul>\n");
    for (size_t i = routes->count; i-- > 0 && routes->count - i <= NEWEST_LISTED;) {
        const struct route_period *period = &routes->items[i];
        text_add(page, "<li><span class=\"note\">%s to %s</span><br>",
                 minute_phrase(period->first).text, minute_phrase(period->last).text);
        add_hops(page, &report->names, period->hops, period->is_change ? period[-1].hops : NULL);
        text_add(page, "</li>\n");
    }
    if (routes->count > NEWEST_LISTED)
        text_add(page, "<li>and %zu earlier ones</li>\n", routes->count - NEWEST_LISTED);
    text_add(page, "</ul>\n");
}

static void add_last_words(struct text *page, const struct report *report, const json_t *record)
{
    const char *code = record_text(record, KEY_ERROR_CODE);
    if (report->names.redacts) {
        if (cause_label(code))
            text_add(page, "<p class=\"worse\">The last test failed: %s</p>\n", cause_label(code));
        return;
    }
    if (code) {
        text_add(page, "<p class=\"worse\">The last test failed: ");
        text_add_html(page, record_text(record, KEY_ERROR_MESSAGE));
        text_add(page, "</p>\n");
    }
    json_each (index, finding, record_get(record, KEY_FINDINGS))
        html_element(page, "p", record_text(finding, KEY_MESSAGE));
    size_t shown = 0;
    json_each_member (key, value, record_get(record, KEY_LABELS)) {
        if (is_alias_label(key))
            continue;
        text_add(page, "%s", shown++ ? ", " : "<p class=\"note\">");
        text_add_html(page, key);
        text_add(page, ": ");
        text_add_html(page, json_string_value(value));
    }
    text_add(page, "%s", shown ? "</p>\n" : "");
}

/* The first series with a rate, against which the others are plotted. */
static const struct view *find_partner(const struct path *path, const struct view *view)
{
    for (const struct view *other = path->views; other != path->views + path->count; other++)
        if (other->count && shown_quantity(other->shown[0]) == QUANTITY_RATE &&
            strcmp(other->series->direction, view->series->direction) == 0)
            return other == view ? NULL : other;
    return NULL;
}

static bool add_view(struct report *report, struct drawing_board *board, const struct view *view)
{
    struct text *page = &board->page;
    const struct samples *samples = &view->samples[0];
    size_t failed = 0;
    for (size_t i = 0; i < samples->count; i++)
        failed += samples->flags[i] & SAMPLE_FAILED;
    struct file_name download = view_file(board->path, view, ".csv");
    text_add(page, "<h2 id=\"series-%lld\">", (long long)view->series->id);
    text_add_html(page, view->name.text);
    struct text settings = {0};
    text_add_settings(&settings, &report->names, view->series->family,
                      record_get(view->last_record, KEY_OPTIONS));
    page->failed |= settings.failed;
    text_add(page, "</h2>\n<p class=\"note\">");
    text_add_html(page, settings.data);
    text_add(page, "%s%zu sample%s, %zu failed. <a href=\"./%s\" download>CSV</a></p>\n",
             settings.length ? "<br>" : "", samples->count, samples->count == 1 ? "" : "s", failed,
             download.text);
    free(settings.data);
    if (view->is_stale && samples->count)
        text_add(page, "<p class=\"old\">Stale: the last sample is from %s.</p>\n",
                 minute_phrase(last_time(samples)).text);
    add_last_words(page, report, view->last_record);
    draw_timeline(board, view);
    draw_studies(board, view, find_partner(board->path, view));
    add_routes(page, report, view);
    return write_csv_download(report, view, download.text);
}

bool write_path_page(struct report *report, const struct path *path)
{
    struct drawing_board board = {path, {report->folder, .is_svg = true}, {0}};
    page_open(&board.page, path->title);
    text_add(&board.page, "<p><a href=\"./index.html\">All paths</a>");
    for (size_t i = 0; path->count > 1 && i < path->count; i++) {
        text_add(&board.page, " \u00b7 ");
        view_add_link(&board.page, &path->views[i]);
    }
    text_add(&board.page, "</p>\n");
    add_alarm_list(&board.page, report, path);
    add_verdict(&board.page, report, path);
    add_period_chooser(&board.page);
    for (size_t i = 0; i < path->count && add_view(report, &board, &path->views[i]); i++)
        continue;
    struct failure failure = {0};
    if (!plotter_finish(&board.plotter, &failure))
        failure_pass(failure.cause == CAUSE_UNSUPPORTED ? &report->of_gnuplot : report->failure,
                     &failure);
    char name[sizeof path->file + 8];
    snprintf(name, sizeof name, "%s.html", path->file);
    return page_finish(report, &board.page, name) && !has_failed(report->failure);
}
