#include "sweep/charts.h"
#include "sweep/report.h"
#include "sweep/summary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NULL unless both sweeps measured the point. */
static const struct summary *earlier(const struct results *before, const struct results *after,
                                     size_t point)
{
    size_t match = 0;
    if (!grid_match(&after->plan->grid, point, &before->plan->grid, &match) ||
        !after->summaries[point].measured || !before->summaries[match].measured)
        return NULL;
    return &before->summaries[match];
}

static const char *verdict(const struct summary *was, const struct summary *is)
{
    if (was->measured < 2 || is->measured < 2)
        return "";
    bool overlap = was->least[FIGURE_MAIN] <= is->most[FIGURE_MAIN] &&
                   is->least[FIGURE_MAIN] <= was->most[FIGURE_MAIN];
    return overlap ? "  the repeats overlap" : "";
}

/* Returns how many points they share. */
static size_t describe_changes(struct text *text, const struct results *before,
                               const struct results *after)
{
    const struct subject *subject = after->plan->subject;
    size_t shared = 0;
    text_add(text, "%-40s %12s %12s %8s\n", metric_table[subject->key].title, "before", "after",
             "change");
    for (size_t point = 0; point < after->points; point++) {
        const struct summary *was = earlier(before, after, point);
        const struct summary *is = &after->summaries[point];
        if (!was)
            continue;
        shared++;
        double change = is->mean[FIGURE_MAIN] / was->mean[FIGURE_MAIN] - 1;
        text_add(text, "%-40s %12s %12s", grid_label(&after->plan->grid, point, NULL, NULL).text,
                 figure_phrase(subject, was->mean[FIGURE_MAIN]).text,
                 figure_phrase(subject, is->mean[FIGURE_MAIN]).text);
        if (isfinite(change))
            text_add(text, " %+7.1f%%", 100 * change);
        text_add(text, "%s\n", verdict(was, is));
    }
    return shared;
}

static void add_diagonal(struct gallery *gallery, const struct results *before,
                         const struct results *after)
{
    const struct subject *subject = after->plan->subject;
    struct plot plot = {metric_table[subject->key].title,
                        {"before", .unit = subject_quantity(subject)},
                        .y = {"after", .unit = subject_quantity(subject)}};
    struct plot_series *points = plot_add_series(&plot, PLOT_POINTS, "a point of the grid");
    double most = 0;
    for (size_t point = 0; point < after->points; point++) {
        const struct summary *was = earlier(before, after, point);
        if (!was)
            continue;
        plot_add_point(points, was->mean[FIGURE_MAIN], after->summaries[point].mean[FIGURE_MAIN]);
        most = fmax(most, fmax(was->mean[FIGURE_MAIN], after->summaries[point].mean[FIGURE_MAIN]));
    }
    struct plot_series *line = plot_add_series(&plot, PLOT_DASHED, "no change");
    line->colour = PLOT_BLACK;
    plot_add_point(line, 0, 0);
    plot_add_point(line, most, most);
    gallery_add(gallery, "change", "After against before.", &plot, 1);
}

/* The variant of `before` that shares a point with this one of `after`. */
static bool match_variant(const struct results *before, const struct results *after, size_t variant,
                          size_t *match)
{
    for (size_t streams = 0; streams < axis_length(after->streams); streams++)
        for (size_t knob = 0; knob < axis_length(after->knob); knob++)
            if (grid_match(&after->plan->grid, variant_point(after, variant, streams, knob),
                           &before->plan->grid, match))
                return true;
    return false;
}

/* The same value gets the same colour in both sweeps. */
static void match_colours(struct plot *plot, size_t first_after)
{
    for (size_t i = 0; i < first_after; i++) {
        struct plot_series *was = &plot->series[i];
        was->colour = (unsigned)(plot->series_count - first_after + i);
        for (size_t k = first_after; k < plot->series_count; k++)
            if (!strcmp(was->name + strlen("before "), plot->series[k].name + strlen("after ")))
                was->colour = plot->series[k].colour;
    }
}

static void add_curves(struct gallery *gallery, const struct results *before,
                       const struct results *after)
{
    for (size_t variant = 0, drawn = 0; variant < after->points && drawn < CHARTED_VARIANTS;
         variant++) {
        size_t match = 0;
        if (!is_variant(after, variant) || !match_variant(before, after, variant, &match))
            continue;
        struct label label = variant_label(after, variant);
        struct plot plot = {.title = label.text};
        set_variant_axes(&plot, after);
        add_variant_lines(&plot, before, match, PLOT_DASHED, "before ");
        size_t first_after = plot.series_count;
        add_variant_lines(&plot, after, variant, PLOT_LINE_POINTS, "after ");
        match_colours(&plot, first_after);
        char name[32];
        snprintf(name, sizeof name, "curves-%zu", ++drawn);
        gallery_add(gallery, name, "Before, dashed, and after.", &plot, 1);
    }
}

bool report_comparison(struct text *text, const struct folder *before, const struct folder *after,
                       const char *out, bool is_svg, struct failure *failure)
{
    if (before->plan.subject != after->plan.subject ||
        before->plan.total_window != after->plan.total_window)
        return failure_set(failure, CAUSE_INPUT, "%s and %s differ in the probe or --total-window",
                           before->path, after->path);
    struct text part = {0};
    size_t shared = describe_changes(&part, &before->results, &after->results);
    char *table = text_finish(&part);
    if (shared == 0)
        failure_set(failure, CAUSE_INPUT,
                    "%s and %s have no measured point in common; they must vary the same things",
                    before->path, after->path);
    if (shared && table && folder_make(out, failure)) {
        text_add(&part, "before: %s, in %s\nafter:  %s, in %s\n", plan_title(&before->plan).text,
                 before->path, plan_title(&after->plan).text, after->path);
        char *words = text_finish(&part);
        struct gallery gallery;
        gallery_open(&gallery, out, is_svg, "Before and after", words);
        if (after->results.streams || after->results.knob)
            add_curves(&gallery, &before->results, &after->results);
        add_diagonal(&gallery, &before->results, &after->results);
        text_add(text, "%s", table);
        if (gallery_close(&gallery, table, failure))
            text_add(text, "\nPlots: %s/index.html\n", out);
        free(words);
    }
    free(table);
    return !has_failed(failure);
}
