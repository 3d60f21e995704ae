#include "sweep/results.h"

#include "record/record.h"

#include <stdlib.h>
#include <string.h>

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
    record_set_text(record, "group", plan->group);
    record_set_count(record, "cell.point", (int64_t)point);
    record_set_count(record, "cell.repeat", (int64_t)(cell / grid_points(grid)) + 1);
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        record_set_text(record_object(record, "cell.values"), axis->name,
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
    figures[FIGURE_MAIN] = subject->unit == PLOT_BPS ? sum(figures[FIGURE_MAIN], main)
                                                     : fmin(figures[FIGURE_MAIN], main);
    figures[FIGURE_OFFERED] =
        sum(figures[FIGURE_OFFERED],
            record_number(record, "options.rate_bps") * figures[FIGURE_STREAMS]);
    figures[FIGURE_CONGESTION_EVENTS] =
        sum(figures[FIGURE_CONGESTION_EVENTS],
            record_number(way, "congestion_events") / record_number(way, "duration_s"));

    static const struct {
        enum figure figure;
        const char *key;
    } worst[] = {{FIGURE_LOSS, "loss_ratio"},
                 {FIGURE_ADDED_RTT, "loaded_rtt_s"},
                 {FIGURE_ADDED_LOSS, "loaded_loss_ratio"},
                 {FIGURE_SMOOTHED_RTT, "rtt_mean_s"},
                 {FIGURE_SENDER_CPU, "sender.cpu_ratio"},
                 {FIGURE_RECEIVER_CPU, "receiver.cpu_ratio"}};
    for (size_t i = 0; i < COUNT_OF(worst); i++)
        figures[worst[i].figure] = fmax(figures[worst[i].figure], record_number(way, worst[i].key));
    if (record_number(way, "mss_bytes") + TCP_OPTIONS_BYTES <
        record_number(record, "options.mss_bytes"))
        cell->remarks |= REMARK_SMALLER_MSS;
    if (record_flag(way, "lower_bound"))
        cell->remarks |= REMARK_HOST_LIMITED;
    else if (record_number(way, "sent_bps") < 0.99 * record_number(way, "offered_bps"))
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
    figures[FIGURE_STREAMS] = fmax(record_number(record, "options.streams"), 1);
    figures[FIGURE_WINDOW] = record_number(record, "options.window_bytes");
    figures[FIGURE_IDLE_RTT] = record_number(record, "rtt.median_s");
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        if (record_get(record, direction_name(direction)))
            read_direction(&cell, subject, record, record_get(record, direction_name(direction)));
    if (isnan(figures[FIGURE_MAIN]))
        figures[FIGURE_MAIN] = record_number(record, subject->key);
    figures[FIGURE_OFFERED] *= fmax((double)json_array_size(record_get(record, "pairs")), 1);
    if (figures[FIGURE_OFFERED] == 0) /* no limit */
        figures[FIGURE_OFFERED] = NAN;
    figures[FIGURE_ADDED_RTT] = excess(figures[FIGURE_ADDED_RTT], figures[FIGURE_IDLE_RTT]);
    figures[FIGURE_ADDED_LOSS] =
        excess(figures[FIGURE_ADDED_LOSS], fmax(record_number(record, "rtt.loss_ratio"), 0));

    static const struct {
        enum remark remark;
        const char *code;
    } findings[] = {{REMARK_CLAMPED, "window-clamped"},
                    {REMARK_UNSETTLED, "not-settled"},
                    {REMARK_WINDOW_LIMITED, "window-limited"}};
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        if (record_finding(record, findings[i].code, DIRECTIONS))
            cell.remarks |= findings[i].remark;
    const char *status = record_text(record, "status");
    if (!status || strcmp(status, "ok") != 0)
        cell.state = CELL_FAILED;
    return cell;
}

bool results_add(struct results *results, const json_t *record)
{
    const struct plan *plan = results->plan;
    const char *group = record_text(record, "group");
    double point = record_number(record, "cell.point");
    double repeat = record_number(record, "cell.repeat");
    if (!group || strcmp(group, plan->group) != 0 ||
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
