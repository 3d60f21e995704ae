#include "sweep/results.h"

#include "record/findings.h"
#include "record/record.h"

#include <stdlib.h>

enum { TCP_OPTIONS_BYTES = 40 }; /* the most that they take of a segment */

static void summarise(struct results *results, size_t point)
{
    struct summary *summary = &results->summaries[point];
    *summary = (struct summary){0};
    double known[FIGURES] = {0};
    double squares = 0;
    for (size_t i = 0; i < FIGURES; i++)
        summary->least[i] = summary->most[i] = NAN;
    for (size_t repeat = 0; repeat < results->plan->repeat; repeat++) {
        const struct cell *cell = &results->cells[repeat * results->points + point];
        summary->failed += cell->state == CELL_FAILED;
        if (cell->state != CELL_MEASURED)
            continue;
        summary->measured++;
        summary->remarks |= cell->remarks;
        for (size_t i = 0; i < FIGURES; i++) {
            double value = cell->figures[i];
            if (isnan(value))
                continue;
            double away = value - summary->mean[i];
            summary->mean[i] += away / ++known[i];
            squares += i == FIGURE_MAIN ? away * (value - summary->mean[i]) : 0;
            summary->least[i] = fmin(summary->least[i], value);
            summary->most[i] = fmax(summary->most[i], value);
        }
    }
    for (size_t i = 0; i < FIGURES; i++)
        if (known[i] == 0)
            summary->mean[i] = NAN;
    summary->spread = known[FIGURE_MAIN] > 1 ? sqrt(squares / (known[FIGURE_MAIN] - 1)) : NAN;
    if (summary->least[FIGURE_MAIN] < 0.9 * summary->most[FIGURE_MAIN])
        summary->remarks |= REMARK_UNSTEADY;
}

bool results_init(struct results *results, const struct plan *plan, struct failure *failure)
{
    const char *knob = plan->subject->knob;
    *results = (struct results){
        .plan = plan,
        .streams = knob ? grid_axis(&plan->grid, "streams") : NULL,
        .knob = grid_axis(&plan->grid, knob),
        .points = grid_points(&plan->grid),
        .cells = calloc(plan_cells(plan), sizeof *results->cells),
        .summaries = calloc(grid_points(&plan->grid), sizeof *results->summaries),
    };
    if (!results->cells || !results->summaries)
        return failure_set_errno(failure, "cannot hold the results");
    for (size_t point = 0; point < results->points; point++)
        summarise(results, point);
    return true;
}

void results_free(struct results *results)
{
    free(results->cells);
    free(results->summaries);
    *results = (struct results){0};
}

void record_mark_cell(json_t *record, const struct plan *plan, size_t cell)
{
    const struct grid *grid = &plan->grid;
    size_t point = cell % grid_points(grid);
    record_set_text(record, KEY_GROUP, plan->group);
    record_set_count(record, KEY_CELL_POINT, (int64_t)point);
    record_set_count(record, KEY_CELL_REPEAT, (int64_t)(cell / grid_points(grid)) + 1);
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        json_put_text(record_object(record, KEY_CELL_VALUES), axis->name,
                      grid_value(grid, point, axis));
}

static double sum(double so_far, double value)
{
    return isnan(so_far) ? value : so_far + value;
}

static void read_direction(struct cell *cell, const struct subject *subject, const json_t *record,
                           const json_t *way)
{
    double *figures = cell->figures;
    double main = record_number(way, subject->key);
    figures[FIGURE_MAIN] = subject_quantity(subject) == QUANTITY_RATE
                               ? sum(figures[FIGURE_MAIN], main)
                               : fmin(figures[FIGURE_MAIN], main);
    figures[FIGURE_OFFERED] =
        sum(figures[FIGURE_OFFERED],
            record_number(record, KEY_OPTIONS_RATE_BPS) * figures[FIGURE_STREAMS]);
    figures[FIGURE_CONGESTION_EVENTS] =
        sum(figures[FIGURE_CONGESTION_EVENTS],
            record_number(way, METRIC_CONGESTION_EVENTS) / record_number(way, METRIC_DURATION_S));

    static const struct {
        enum figure figure;
        enum key key;
    } worst[] = {{FIGURE_LOSS, METRIC_LOSS_RATIO},
                 {FIGURE_ADDED_RTT, METRIC_LOADED_RTT_S},
                 {FIGURE_ADDED_LOSS, METRIC_LOADED_LOSS_RATIO},
                 {FIGURE_SMOOTHED_RTT, METRIC_RTT_MEAN_S},
                 {FIGURE_SENDER_CPU, METRIC_SENDER_CPU_RATIO},
                 {FIGURE_RECEIVER_CPU, METRIC_RECEIVER_CPU_RATIO}};
    for (size_t i = 0; i < COUNT_OF(worst); i++)
        figures[worst[i].figure] = fmax(figures[worst[i].figure], record_number(way, worst[i].key));
    if (record_number(way, METRIC_MSS_BYTES) + TCP_OPTIONS_BYTES <
        record_number(record, KEY_OPTIONS_MSS_BYTES))
        cell->remarks |= REMARK_SMALLER_MSS;
    if (record_flag(way, METRIC_LOWER_BOUND))
        cell->remarks |= REMARK_HOST_LIMITED;
    else if (record_number(way, METRIC_SENT_BPS) < 0.99 * record_number(way, METRIC_OFFERED_BPS))
        cell->remarks |= REMARK_SENT_LESS;
}

static double excess(double value, double over)
{
    return value < over ? 0 : value - over;
}

static struct cell read_cell(const struct subject *subject, const json_t *record)
{
    struct cell cell = {.state = CELL_MEASURED};
    double *figures = cell.figures;
    for (size_t i = 0; i < FIGURES; i++)
        figures[i] = NAN;
    figures[FIGURE_STREAMS] = fmax(record_number(record, KEY_OPTIONS_STREAMS), 1);
    figures[FIGURE_WINDOW] = record_number(record, KEY_OPTIONS_WINDOW_BYTES);
    figures[FIGURE_IDLE_RTT] = record_number(record, METRIC_IDLE_RTT_MEDIAN_S);
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (record_figures(record, direction))
            read_direction(&cell, subject, record, record_figures(record, direction));
    if (isnan(figures[FIGURE_MAIN]))
        figures[FIGURE_MAIN] = record_number(record, subject->key);
    figures[FIGURE_OFFERED] *= fmax((double)json_array_size(record_get(record, KEY_PAIRS)), 1);
    if (figures[FIGURE_OFFERED] == 0) /* no limit */
        figures[FIGURE_OFFERED] = NAN;
    figures[FIGURE_ADDED_RTT] = excess(figures[FIGURE_ADDED_RTT], figures[FIGURE_IDLE_RTT]);
    figures[FIGURE_ADDED_LOSS] = excess(figures[FIGURE_ADDED_LOSS],
                                        fmax(record_number(record, METRIC_IDLE_RTT_LOSS_RATIO), 0));

    static const struct {
        enum remark remark;
        enum finding_code code;
    } findings[] = {{REMARK_CLAMPED, FINDING_WINDOW_CLAMPED},
                    {REMARK_UNSETTLED, FINDING_NOT_SETTLED},
                    {REMARK_WINDOW_LIMITED, FINDING_WINDOW_LIMITED}};
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        if (record_finding(record, findings[i].code, DIRECTIONS))
            cell.remarks |= findings[i].remark;
    if (!record_text_is(record, KEY_STATUS, "ok"))
        cell.state = CELL_FAILED;
    return cell;
}

bool results_add(struct results *results, const json_t *record)
{
    const struct plan *plan = results->plan;
    double point = record_number(record, KEY_CELL_POINT);
    double repeat = record_number(record, KEY_CELL_REPEAT);
    if (!record_text_is(record, KEY_GROUP, plan->group) ||
        !(point >= 0 && point < (double)results->points) ||
        !(repeat >= 1 && repeat <= (double)plan->repeat))
        return false;
    struct cell *cell = &results->cells[((size_t)repeat - 1) * results->points + (size_t)point];
    if (cell->state != CELL_MEASURED)
        *cell = read_cell(plan->subject, record);
    summarise(results, (size_t)point);
    return true;
}

size_t results_count(const struct results *results, enum cell_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < plan_cells(results->plan); i++)
        count += results->cells[i].state == state;
    return count;
}

bool is_variant(const struct results *results, size_t point)
{
    return variant_point(results, point, 0, 0) == point;
}

struct label variant_label(const struct results *results, size_t variant)
{
    return grid_label(&results->plan->grid, variant, results->streams, results->knob);
}

size_t variant_point(const struct results *results, size_t variant, size_t streams, size_t knob)
{
    const struct grid *grid = &results->plan->grid;
    return grid_move(grid, grid_move(grid, variant, results->streams, streams), results->knob,
                     knob);
}
