#include "sweep/summary.h"

#include "record/record.h"
#include "sweep/advice.h"

#include <stdio.h>
#include <string.h>

static void set_point(json_t *object, const struct results *results, size_t point)
{
    static const char *const keys[FIGURES] = {
        [FIGURE_STREAMS] = "streams",       [FIGURE_WINDOW] = "window_bytes",
        [FIGURE_OFFERED] = "offered_bps",   [FIGURE_LOSS] = "loss_ratio",
        [FIGURE_ADDED_RTT] = "added_rtt_s", [FIGURE_ADDED_LOSS] = "added_loss_ratio"};
    const struct grid *grid = &results->plan->grid;
    const struct summary *summary = &results->summaries[point];
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        json_put_text(record_object(object, KEY_VALUES), axis->name, grid_value(grid, point, axis));
    json_put_count(object, "measured", (int64_t)summary->measured);
    json_put_count(object, "failed", (int64_t)summary->failed);

    const char *unit = strrchr(key_path(results->plan->subject->key), '_');
    const struct {
        const char *name;
        double value;
    } mains[] = {{"mean", summary->mean[FIGURE_MAIN]},
                 {"min", summary->least[FIGURE_MAIN]},
                 {"max", summary->most[FIGURE_MAIN]},
                 {"spread", summary->spread}};
    for (size_t i = 0; i < COUNT_OF(mains); i++) {
        char key[32];
        snprintf(key, sizeof key, "%s%s", mains[i].name, unit);
        json_put_number(object, key, mains[i].value);
    }
    for (size_t i = 0; i < FIGURES; i++)
        if (keys[i])
            json_put_number(object, keys[i], summary->mean[i]);
    if (summary->remarks & REMARK_CLAMPED)
        json_put_flag(object, "clamped", true);
    if (summary->remarks & REMARK_HOST_LIMITED)
        record_set_flag(object, METRIC_LOWER_BOUND, true);
}

PRINTF_LIKE(3) static void add_row(struct text *text, const char *label, const char *format, ...)
{
    char line[1200];
    int length = snprintf(line, sizeof line, "%-13s", label);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);
    text_add(text, "  %.*s", length, line);
    text_add_folded(text, 15, line + length);
}

/* As the probe's options, ready to type. */
static struct label tuning(const struct results *results, size_t point)
{
    const double *mean = results->summaries[point].mean;
    const struct plan *plan = results->plan;
    const char *value = grid_value(&plan->grid, point, results->knob);
    value = value ? value : plan_option(plan, plan->subject->knob);
    struct label label;
    int length = snprintf(label.text, sizeof label.text, "-P %.0f", mean[FIGURE_STREAMS]);
    char *rest = label.text + length;
    size_t room = sizeof label.text - (size_t)length;
    if (plan->total_window && !isnan(mean[FIGURE_WINDOW]))
        snprintf(rest, room, " -w %.0fK", ceil(mean[FIGURE_WINDOW] / 1024));
    else if (value && strcmp(value, GRID_AUTO) != 0)
        snprintf(rest, room, " -%c %s", strcmp(plan->subject->knob, "rate") ? 'w' : 'b', value);
    return label;
}

static void add_knee_notes(struct text *text, const struct results *results,
                           const struct knee *knee)
{
    const struct summary *at = &results->summaries[knee->point];
    const struct summary *best = &results->summaries[knee->best];
    if (best->remarks & REMARK_HOST_LIMITED)
        add_row(text, "note", "A host, not the path, set the best rate.");
    else if (!knee->is_full)
        add_row(text, "note",
                "Nothing shows that the path was full: try more streams or a larger window.");
    if (at->remarks & REMARK_CLAMPED)
        add_row(text, "note", "At the knee, the kernel granted less window than requested.");
    if ((at->remarks | best->remarks) & REMARK_UNSETTLED)
        add_row(text, "note",
                "The rate had not settled at the knee or at the best: try a long -t.");
    if (knee->rival != NO_POINT)
        add_row(text, "note",
                "%s matched it in its best repeat, so other traffic may have hidden the knee: "
                "raise --repeat.",
                tuning(results, knee->rival).text);
}

static void describe_knee(struct text *text, json_t *advice, const struct results *results,
                          size_t variant)
{
    struct knee knee;
    if (!find_knee(results, variant, &knee)) {
        add_row(text, "knee", "nothing was measured");
        return;
    }
    const double *at = results->summaries[knee.point].mean;
    double best = results->summaries[knee.best].mean[FIGURE_MAIN];
    add_row(text, "knee", "%s gives %s", tuning(results, knee.point).text,
            rate_phrase(at[FIGURE_MAIN]).text);
    add_row(text, "best", "%s gives %s", tuning(results, knee.best).text, rate_phrase(best).text);
    if (!isnan(knee.bdp_bytes))
        add_row(text, "rate x RTT", "%s%s at %s", knee.is_full ? "" : "at least ",
                size_phrase(knee.bdp_bytes).text, time_phrase(knee.rtt_s).text);
    if (!isnan(at[FIGURE_ADDED_LOSS]))
        add_row(text, "cost", "at the knee, other traffic waits %s longer and loses %s more",
                time_phrase(at[FIGURE_ADDED_RTT]).text, percent_phrase(at[FIGURE_ADDED_LOSS]).text);
    else if (!isnan(at[FIGURE_ADDED_RTT]))
        add_row(text, "cost", "at the knee, other traffic waits %s longer; its loss is unknown",
                time_phrase(at[FIGURE_ADDED_RTT]).text);
    add_knee_notes(text, results, &knee);

    set_point(json_object_at(advice, "knee"), results, knee.point);
    set_point(json_object_at(advice, "best"), results, knee.best);
    record_set(advice, KEY_RTT_S, knee.rtt_s);
    record_set(advice, KEY_BDP_BYTES, knee.bdp_bytes);
    record_set_flag(advice, METRIC_LOWER_BOUND, !knee.is_full);
}

static void add_offer(struct text *text, const char *label, const struct results *results,
                      size_t point)
{
    const double *mean = results->summaries[point].mean;
    add_row(text, label, "%s delivers %s and loses %s", tuning(results, point).text,
            rate_phrase(mean[FIGURE_MAIN]).text, percent_phrase(mean[FIGURE_LOSS]).text);
}

static void describe_loss_limit(struct text *text, json_t *advice, const struct results *results,
                                size_t variant, double most_loss)
{
    struct loss_limit limit;
    json_put_number(advice, "max_loss_ratio", most_loss);
    if (!find_loss_limit(results, variant, most_loss, &limit)) {
        add_row(text, "highest", "nothing was measured");
        return;
    }
    add_row(text, "loss limit", "%g%%", most_loss * 100);
    if (limit.point == NO_POINT) {
        add_row(text, "highest", "none: every rate lost more");
    } else {
        add_offer(text, "highest", results, limit.point);
        set_point(json_object_at(advice, "highest"), results, limit.point);
    }
    if (limit.next != NO_POINT)
        add_offer(text, "too much", results, limit.next);
    else
        add_row(text, "note", "The top rate met the loss limit, so the path may carry more.");
    if (limit.is_erratic)
        add_row(text, "note",
                "A lower rate lost more than the limit, so not all loss is overload.");
    size_t edge = limit.next != NO_POINT ? limit.next : limit.point;
    unsigned remarks = results->summaries[edge].remarks |
                       (limit.point != NO_POINT ? results->summaries[limit.point].remarks : 0);
    if (remarks & REMARK_HOST_LIMITED)
        add_row(text, "note", "A host, not the path, was the limit.");
    record_set_flag(advice, METRIC_LOWER_BOUND,
                    limit.next == NO_POINT || remarks & REMARK_HOST_LIMITED);
}

void describe_advice(struct text *text, json_t *summary, const struct results *results,
                     double most_loss)
{
    const struct plan *plan = results->plan;
    for (size_t point = 0; point < results->points; point++) {
        set_point(json_append_at(summary, "points"), results, point);
        if (!plan->subject->knob || !is_variant(results, point))
            continue;
        struct label label = variant_label(results, point);
        json_t *advice = json_append_at(summary, "recommendations");
        json_put_text(advice, "variant", label.text);
        text_add(text, "\nRecommendation%s%s\n", *label.text ? " for " : "", label.text);
        if (strcmp(plan->subject->knob, "window") == 0)
            describe_knee(text, advice, results, point);
        else
            describe_loss_limit(text, advice, results, point, most_loss);
    }
    size_t lacking = plan_cells(plan) - results_count(results, CELL_MEASURED);
    if (lacking)
        text_add(text, "\nStill to measure: %zu of %zu cells. The same command tries them again.\n",
                 lacking, plan_cells(plan));
}
