#include "sweep/summary.h"

#include "record/record.h"

#include <stdio.h>
#include <string.h>

struct phrase figure_phrase(const struct subject *subject, double value)
{
    if (subject_quantity(subject) != QUANTITY_SIZE || isnan(value))
        return subject_quantity(subject) == QUANTITY_RATE ? rate_phrase(value) : time_phrase(value);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.0f B", value);
    return phrase;
}

static void add_remarks(struct text *text, unsigned remarks)
{
    static const struct {
        enum remark remark;
        const char *words;
    } names[] = {{REMARK_CLAMPED, "clamped"},           {REMARK_SMALLER_MSS, "smaller-mss"},
                 {REMARK_HOST_LIMITED, "host-limited"}, {REMARK_SENT_LESS, "sent-less"},
                 {REMARK_UNSETTLED, "not-settled"},     {REMARK_UNSTEADY, "unsteady"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (remarks & names[i].remark)
            text_add(text, "  %s", names[i].words);
}

void describe_cell(struct text *text, const struct results *results, const json_t *record)
{
    size_t point = (size_t)record_number(record, KEY_CELL_POINT);
    size_t repeat = (size_t)record_number(record, KEY_CELL_REPEAT) - 1;
    const struct cell *cell = &results->cells[repeat * results->points + point];
    const char *error = record_text(record, KEY_ERROR_MESSAGE);
    text_add(text, "%4zu/%zu  %-36s ", results_count(results, CELL_MEASURED),
             plan_cells(results->plan), grid_label(&results->plan->grid, point, NULL, NULL).text);
    if (error) {
        text_add(text, "failed: %s\n", error);
        return;
    }
    const struct subject *subject = results->plan->subject;
    text_add(text, "%12s", figure_phrase(subject, cell->figures[FIGURE_MAIN]).text);
    if (!isnan(cell->figures[FIGURE_LOSS]))
        text_add(text, "  %s lost", percent_phrase(cell->figures[FIGURE_LOSS]).text);
    add_remarks(text, cell->remarks);
    json_each (i, pair, record_get(record, KEY_PAIRS)) {
        double forward = record_number(pair, KEY_FORWARD_OVERLAP_BPS);
        double reverse = record_number(pair, KEY_REVERSE_OVERLAP_BPS);
        text_add(text, "%s%s", i ? " + " : "  = ",
                 rate_phrase(fmax(forward, 0) + fmax(reverse, 0)).text);
    }
    text_add(text, "\n");
}

static int column_width(const struct grid_axis *axis)
{
    size_t width = strlen(axis->name);
    for (size_t i = 0; i < axis->count; i++)
        width = MAX(width, strlen(axis->values[i]));
    return (int)width;
}

static bool is_known(const struct results *results, enum figure figure)
{
    for (size_t point = 0; point < results->points; point++)
        if (!isnan(results->summaries[point].mean[figure]))
            return true;
    return false;
}

static const struct {
    enum figure figure;
    const char *heading;
    struct phrase (*phrase)(double value);
} columns[] = {{FIGURE_LOSS, "loss", percent_phrase},
               {FIGURE_ADDED_RTT, "added RTT", time_phrase},
               {FIGURE_ADDED_LOSS, "added loss", percent_phrase}};

static void add_row(struct text *text, const struct results *results, size_t point,
                    const bool *shown)
{
    const struct plan *plan = results->plan;
    const struct summary *summary = &results->summaries[point];
    for (size_t i = 0; i < plan->grid.count; i++)
        text_add(text, "%*s  ", column_width(&plan->grid.axes[i]),
                 grid_value(&plan->grid, point, &plan->grid.axes[i]));
    text_add(text, "%12s", figure_phrase(plan->subject, summary->mean[FIGURE_MAIN]).text);
    if (plan->repeat > 1)
        text_add(text, " %12s %8s", figure_phrase(plan->subject, summary->most[FIGURE_MAIN]).text,
                 percent_phrase(summary->spread / summary->mean[FIGURE_MAIN]).text);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (shown[i])
            text_add(text, " %11s", columns[i].phrase(summary->mean[columns[i].figure]).text);
    add_remarks(text, summary->remarks);
    if (summary->failed)
        text_add(text, "  %zu failed", summary->failed);
    text_add(text, "\n");
}

void describe_points(struct text *text, const struct results *results)
{
    const struct plan *plan = results->plan;
    for (size_t i = 0; i < plan->grid.count; i++)
        text_add(text, "%*s  ", column_width(&plan->grid.axes[i]), plan->grid.axes[i].name);
    if (plan->repeat > 1)
        text_add(text, "%12s %12s %8s", "mean", "maximum", "spread");
    else
        text_add(text, "%12s",
                 plan->subject->knob ? metric_table[plan->subject->key].title : "result");
    bool shown[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if ((shown[i] = is_known(results, columns[i].figure)))
            text_add(text, " %11s", columns[i].heading);
    text_add(text, "\n");
    for (size_t point = 0; point < results->points; point++)
        add_row(text, results, point, shown);
}
