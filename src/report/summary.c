/* A path's state, and its latest figures with their trends. */
#include "report/pages.h"

#include "history/analysis/calendar.h"
#include "history/passive_match.h"
#include "history/watch/event.h"
#include "report/columns.h"
#include "stats/quantile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_FOR_TREND = 3 };

/* Of the values after `since` up to `until`; NAN if there are fewer than `fewest`. */
static double median_between(const struct samples *samples, nanos since, nanos until, size_t fewest)
{
    size_t first = samples_from(samples, since + 1);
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
    top = fmin(top, outlier_ceiling(points, SPARK_POINTS));
    if (known < 2 || !(top > 0))
        return;
    text_add(html, "<svg viewBox=\"0 0 128 26\" preserveAspectRatio=\"none\" role=\"img\" "
                   "aria-label=\"the last "
                   "week\"><polyline points=\"");
    for (size_t i = 0; i < SPARK_POINTS; i++)
        if (points[i] >= 0)
            text_add(html, "%.1f,%.1f ", 1 + 126.0 * (double)i / (SPARK_POINTS - 1),
                     25 - 23 * fmin(points[i] / top, 1));
    text_add(html, "\"/></svg>");
}

/* The last day against the week before it. Returns how much worse it is. */
static double add_trend(struct text *html, const struct metric *shown,
                        const struct samples *samples, double least_change)
{
    nanos last = last_time(samples);
    double recent = median_between(samples, last - DAY, last, 1);
    double usual = median_between(samples, last - DAY - WEEK, last - DAY, FEWEST_FOR_TREND);
    double change = recent / usual - 1;
    if (!isfinite(change) || shown_quantity(shown) == QUANTITY_RATIO || fabs(change) < least_change)
        return 0;
    double worsening = shown_quantity(shown) == QUANTITY_RATE   ? -change
                       : shown_quantity(shown) == QUANTITY_TIME ? change
                                                                : 0;
    text_add(html, " <small%s>%+.0f%%</small>",
             worsening > NOTABLE_WORSENING ? " class=\"worse\"" : "", 100 * change);
    return worsening;
}

static bool has_open_alarm(const struct view *view, const char *metric)
{
    for (size_t i = 0; i < view->alarms.count; i++)
        if (!view->alarms.items[i].cleared &&
            (!metric || strcmp(view->alarms.items[i].metric, metric) == 0))
            return true;
    return false;
}

static bool has_just_failed(const struct view *view)
{
    const struct samples *samples = &view->samples[0];
    return samples->count && samples->flags[samples->count - 1] & SAMPLE_FAILED;
}

static enum condition condition_of(const struct view *view)
{
    if (has_open_alarm(view, NULL))
        return CONDITION_ALARM;
    return has_just_failed(view) ? CONDITION_FAILING : CONDITION_FINE;
}

static struct phrase age_phrase(nanos age)
{
    struct phrase phrase;
    bool is_days = age >= 2 * DAY;
    snprintf(phrase.text, sizeof phrase.text, "%lld %s old",
             (long long)(age / (is_days ? DAY : HOUR)), is_days ? "days" : "h");
    return phrase;
}

/* Whether another series puts a figure in the same column, or this is not the usual direction. */
static bool needs_name(const struct path *path, const struct view *view, size_t metric)
{
    for (const struct view *other = path->views; other != path->views + path->count; other++)
        if (other != view && !other->is_retired && other->shown[0] == view->shown[metric])
            return true;
    return (metric > 0 && shown_quantity(view->shown[metric]) != QUANTITY_RATIO) ||
           strcmp(view->series->direction, "reverse") == 0 ||
           has_word("csv exec", view->series->probe);
}

/* How much a figure deserves to stand for its path in the grid. */
enum rank { RANK_NONE, RANK_STALE, RANK_COUNT, RANK_TIME, RANK_RATE, RANK_FAILED, RANK_ALARMED };

struct digest {
    const struct report *report;
    const struct path *path;
    struct summary *summary;
    enum rank rank; /* of the summary's figure */
};

static void offer_figure(struct digest *digest, enum rank rank, const char *figure)
{
    if (rank <= digest->rank)
        return;
    digest->rank = rank;
    text_copy_printable(digest->summary->figure, sizeof digest->summary->figure, figure);
}

static enum rank rank_of(const struct view *view, enum quantity quantity, bool is_alarmed)
{
    if (view->is_stale)
        return RANK_STALE;
    if (is_alarmed)
        return RANK_ALARMED;
    if (has_just_failed(view))
        return RANK_FAILED;
    return quantity == QUANTITY_RATE   ? RANK_RATE
           : quantity == QUANTITY_TIME ? RANK_TIME
                                       : RANK_COUNT;
}

static void add_figure(struct digest *digest, const struct view *view, size_t metric)
{
    const struct metric *shown = view->shown[metric];
    const struct samples *samples = &view->samples[metric];
    enum quantity quantity = shown_quantity(shown);
    bool is_failed = has_just_failed(view);
    bool is_alarmed =
        has_open_alarm(view, shown->key) || (metric == 0 && has_open_alarm(view, REACHABILITY));
    char figure[sizeof digest->summary->figure] = "failed";
    if (!is_failed)
        snprintf(figure, sizeof figure, "%s%s",
                 samples->flags[samples->count - 1] & SAMPLE_LOWER_BOUND ? "\u2265 " : "",
                 quantity_phrase(quantity, samples->values[samples->count - 1]).text);
    struct phrase age = age_phrase(digest->report->present - last_time(samples));

    struct text *html = &digest->summary->cells[shown - metric_table];
    const char *tag = is_alarmed ? "mark" : "span";
    text_add(html, "<div%s><%s>%s</%s>", view->is_stale ? " class=\"old\"" : "", tag, figure, tag);
    if (view->is_stale) {
        text_add(html, " <small>stale, %s</small>", age.text);
    } else if (!is_failed) {
        /* A fresh drop has not moved the day's median yet, and "-1%" would belie its alarm. */
        digest->summary->worsening =
            fmax(digest->summary->worsening,
                 add_trend(html, shown, samples, is_alarmed ? NOTABLE_WORSENING : 0.005));
        if (quantity != QUANTITY_NUMBER || shown == &metric_table[METRIC_VALUE])
            add_sparkline(html, samples);
    }
    if (needs_name(digest->path, view, metric)) {
        text_add(html, " <small>");
        text_add_html(html, view->name.text);
        text_add(html, "</small>");
    }
    text_add(html, "</div>");
    offer_figure(digest, rank_of(view, quantity, is_alarmed), view->is_stale ? age.text : figure);
}

static void add_figures(struct digest *digest, const struct view *view)
{
    if (view->count == 0 && !view->is_stale)
        offer_figure(digest, RANK_FAILED, "failed");
    for (size_t i = 0; i < view->count; i++)
        if (i == 0 || (i == 1 && shown_quantity(view->shown[i]) == QUANTITY_RATIO) ||
            has_open_alarm(view, view->shown[i]->key))
            add_figure(digest, view, i);
}

static void add_head(struct text *html, const struct report *report, const struct path *path)
{
    text_add(html, "<a href=\"./%s.html\">", path->file);
    text_add_html(html, path->title);
    text_add(html, "</a>");
    const char *cause = NULL;
    for (const struct view *view = path->views; !cause && view != path->views + path->count; view++)
        if (!view->is_stale && has_just_failed(view))
            cause = cause_label(record_text(view->last_record, KEY_ERROR_CODE));
    if (cause)
        text_add(html, "<small>%s</small>", cause);
    add_verdict_line(html, report, path);
}

void path_summarise(const struct report *report, const struct path *path, struct summary *summary)
{
    struct digest digest = {report, path, summary, RANK_NONE};
    bool is_current = false;
    bool is_active = false;
    for (const struct view *view = path->views; view != path->views + path->count; view++) {
        is_active |= strcmp(view->series->probe, PASSIVE_PROBE) != 0;
        is_current |= !view->is_stale;
        if (!view->is_stale) /* an alarm that no recent sample bears out is history */
            summary->condition = MAX(summary->condition, condition_of(view));
        if (!view->is_retired)
            add_figures(&digest, view);
    }
    if (!is_current)
        summary->condition = CONDITION_STALE;
    add_head(&summary->head, report, path);
    memcpy(summary->file, path->file, sizeof summary->file);
    const struct series *series = path->views[0].series;
    if (is_active && *series->source && *series->target) {
        summary->ends[0] = names_show(&report->names, NAME_OF_HOST, series->source);
        summary->ends[1] = names_show(&report->names, NAME_OF_HOST, series->target);
    }
}

void summary_free(struct summary *summary)
{
    free(summary->head.data);
    for (size_t i = 0; i < METRICS; i++)
        free(summary->cells[i].data);
}
