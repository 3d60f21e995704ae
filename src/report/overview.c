/* Every path's latest figures, trend and state, worst first. */
#include "report/pages.h"

#include "history/analysis/calendar.h"
#include "stats/quantile.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_FOR_TREND = 3 };
#define NOTABLE_WORSENING 0.1

/* Of the values after `since` up to `until`; NAN if there are fewer than `fewest`. */
static double median_between(const struct samples *samples, nanos since, nanos until, size_t fewest)
{
    size_t first = samples->count;
    while (first > 0 && samples->times[first - 1] > since)
        first--;
    double *values = calloc(samples->count - first + 1, sizeof *values);
    size_t count = 0;
    for (size_t i = first; values && i < samples->count && samples->times[i] <= until; i++)
        if (!isnan(samples->values[i]))
            values[count++] = samples->values[i];
    double median = count >= fewest ? quantile(values, count, 0.5) : NAN;
    free(values);
    return median;
}

/* The last week, from zero up. */
static void add_sparkline(struct text *html, const struct samples *samples)
{
    double points[SPARK_POINTS];
    double top = 0;
    size_t known = 0;
    nanos step = WEEK / SPARK_POINTS;
    for (size_t i = 0; i < SPARK_POINTS; i++) {
        nanos until = last_time(samples) - (nanos)(SPARK_POINTS - 1 - i) * step;
        points[i] = median_between(samples, until - step, until, 1);
        top = fmax(top, points[i]);
        known += points[i] >= 0;
    }
    if (known < 2 || !(top > 0))
        return;
    text_add(html, "<svg viewBox=\"0 0 128 26\" role=\"img\" aria-label=\"the last "
                   "week\"><polyline points=\"");
    for (size_t i = 0; i < SPARK_POINTS; i++)
        if (points[i] >= 0)
            text_add(html, "%.1f,%.1f ", 1 + 126.0 * (double)i / (SPARK_POINTS - 1),
                     25 - 23 * points[i] / top);
    text_add(html, "\"/></svg>");
}

/* The last day against the week before it. Returns how much worse it is. */
static double add_trend(struct text *html, const struct metric *shown,
                        const struct samples *samples)
{
    nanos last = last_time(samples);
    double recent = median_between(samples, last - DAY, last, 1);
    double usual = median_between(samples, last - DAY - WEEK, last - DAY, FEWEST_FOR_TREND);
    double change = recent / usual - 1;
    if (!isfinite(change) || shown_quantity(shown) == QUANTITY_RATIO || fabs(change) < 0.005)
        return 0;
    double worsening = shown_quantity(shown) == QUANTITY_RATE   ? -change
                       : shown_quantity(shown) == QUANTITY_TIME ? change
                                                                : 0;
    text_add(html, " <small%s>%+.0f%%</small>",
             worsening > NOTABLE_WORSENING ? " class=\"worse\"" : "", 100 * change);
    return worsening;
}

static double add_figure(struct text *html, const struct view *view, size_t metric)
{
    const struct metric *shown = view->shown[metric];
    const struct samples *samples = &view->samples[metric];
    unsigned flags = samples->flags[samples->count - 1];
    text_add(html, "<div><dt>%s<br><b>", shown->title);
    text_add_html(html, view->name);
    text_add(html, "</b></dt><dd>");
    if (flags & SAMPLE_FAILED)
        text_add(html, "failed");
    else
        text_add(html, "%s%s", (flags & SAMPLE_LOWER_BOUND) ? "\u2265 " : "",
                 quantity_phrase(shown_quantity(shown), samples->values[samples->count - 1]).text);
    double worsening = flags & SAMPLE_FAILED ? 0 : add_trend(html, shown, samples);
    if (shown_quantity(shown) != QUANTITY_NUMBER || strcmp(shown->key, "value") == 0)
        add_sparkline(html, samples);
    text_add(html, "</dd></div>\n");
    return worsening;
}

static enum condition condition_of(const struct view *view, nanos time)
{
    for (size_t i = 0; i < view->alarms.count; i++)
        if (!view->alarms.items[i].cleared)
            return CONDITION_ALARM;
    const struct samples *samples = &view->samples[0];
    if (samples->count == 0 || is_stale(samples, time))
        return CONDITION_STALE;
    return samples->flags[samples->count - 1] & SAMPLE_FAILED ? CONDITION_FAILING : CONDITION_FINE;
}

static void add_figures(struct text *html, const struct path *path, struct summary *summary,
                        nanos time)
{
    bool is_current = false;
    for (const struct view *view = path->views; view != path->views + path->count; view++) {
        if (view->is_retired)
            continue;
        enum condition condition = condition_of(view, time);
        is_current |= condition != CONDITION_STALE;
        if (condition > CONDITION_STALE)
            summary->condition = MAX(summary->condition, condition);
        for (size_t i = 0; i < view->count; i++)
            if (i == 0 || (i == 1 && shown_quantity(view->shown[i]) == QUANTITY_RATIO))
                summary->worsening = fmax(summary->worsening, add_figure(html, view, i));
    }
    if (!is_current)
        summary->condition = CONDITION_STALE;
}

struct summary path_summarise(const struct report *report, const struct path *path)
{
    static const struct {
        const char *style, *words;
    } conditions[] = {[CONDITION_FINE] = {"fine", "no alarm"},
                      [CONDITION_STALE] = {"stale", "no recent data"},
                      [CONDITION_FAILING] = {"failing", "last test failed"},
                      [CONDITION_ALARM] = {"alarm", "alarm"}};
    struct summary summary = {0};
    struct text figures = {0};
    add_figures(&figures, path, &summary, MIN(MAX(report->now, path->last), report->span.until));

    struct text html = {.failed = figures.failed};
    text_add(&html, "<div class=\"path %s\"><span class=\"state\">%s</span><a href=\"./%s.html\">",
             conditions[summary.condition].style, conditions[summary.condition].words, path->file);
    text_add_html(&html, path->title);
    text_add(&html, "</a>\n<span class=\"note\">%s</span>\n<dl>%s</dl></div>\n",
             path->last ? minute_phrase(path->last).text : "", figures.data ? figures.data : "");
    free(figures.data);
    summary.html = text_finish(&html);
    return summary;
}

static int worst_first(const void *left, const void *right)
{
    const struct summary *one = left;
    const struct summary *other = right;
    if (one->condition != other->condition)
        return one->condition > other->condition ? -1 : 1;
    /* Small trends are noise, and would shuffle the page at every run. */
    if (fmax(one->worsening, other->worsening) > NOTABLE_WORSENING &&
        one->worsening != other->worsening)
        return one->worsening > other->worsening ? -1 : 1;
    return one->place < other->place ? -1 : 1;
}

bool write_overview(struct report *report, struct summary *summaries, size_t count)
{
    qsort(summaries, count, sizeof *summaries, worst_first);
    size_t alarmed = 0;
    for (size_t i = 0; i < count; i++)
        alarmed += summaries[i].condition == CONDITION_ALARM;
    struct text page = {0};
    page_open(&page, report->title);
    text_add(&page, "<p>%zu path%s, %zu with an alarm.</p>\n", count, count == 1 ? "" : "s",
             alarmed);
    if (count)
        text_add(&page,
                 "<p class=\"note\">Worst first. Each figure is the latest; its trend compares the "
                 "last day with the week before, and its line shows the last week.</p>\n");
    for (size_t i = 0; i < count; i++) {
        page.failed |= !summaries[i].html;
        text_add(&page, "%s", summaries[i].html ? summaries[i].html : "");
    }
    return page_finish(report, &page, "index.html");
}
