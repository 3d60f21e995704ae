#include "cli/console.h"
#include "cli/signals.h"
#include "net/clock.h"
#include "net/thread.h"
#include "record/record.h"
#include "sweep/forecast.h"
#include "sweep/overlap.h"
#include "sweep/pairs.h"
#include "sweep/summary.h"
#include "sweep/sweep.h"

#include <ctype.h>
#include <stdlib.h>

enum { BAR_WIDTH = 20 };

struct run {
    struct sweep *sweep;
    const struct plan *plan;
    struct forecast forecast;
    bool is_ipv6;
    size_t point, done;
    nanos began, cell_began;
    sonde_status last_failure;
};

static void show_progress(void *context, sonde_event kind, const json_t *event)
{
    const struct run *run = context;
    if (!run->forecast.cells || (kind != SONDE_EVENT_NONE && kind != SONDE_EVENT_PROGRESS))
        return;
    /* The forecast counts as one cell that has been timed. */
    double cells = (double)run->forecast.cells;
    double each = (run->forecast.seconds / cells + nanos_to_seconds(run->cell_began - run->began)) /
                  (double)(run->done + 1);
    double left = each * (cells - (double)run->done) -
                  fmin(nanos_to_seconds(clock_monotonic() - run->cell_began), each);
    int filled = (int)(BAR_WIDTH * run->done / run->forecast.cells);
    char line[200];
    snprintf(line, sizeof line, "[%.*s%*s] %zu/%zu, %s left: %.100s", filled,
             "####################", BAR_WIDTH - filled, "", run->done, run->forecast.cells,
             duration_phrase(left).text,
             record_get(event, KEY_QUEUE_PLACE)
                 ? record_text(event, KEY_MESSAGE)
                 : grid_label(&run->plan->grid, run->point, NULL, NULL).text);
    console_progress(line);
}

/* Takes over `options`. An array of records, one for each far end. */
static json_t *measure_everywhere(struct run *run, const char *probe, json_t *options,
                                  const struct failure *obstacle)
{
    struct sweep *sweep = run->sweep;
    if (sweep->far.port) {
        char port[16];
        snprintf(port, sizeof port, "%d", sweep->far.port);
        json_array_append_new(options, json_pack("[ss]", "port", port));
    }
    const struct measurement measurement = {probe,
                                            options,
                                            sweep->far.key,
                                            sweep->frame.deadline,
                                            .stop_fd = signals_fd(),
                                            .observe = show_progress,
                                            .context = run};
    json_t *records =
        json_array_size(run->plan->pairs) && !has_failed(obstacle)
            ? pairs_measure(run->plan->pairs, sweep->sets[SET_SSH].values, &measurement)
            : json_pack("[o]", measure(&measurement, obstacle));
    json_decref(options);
    return records;
}

/* Both hosts' settings and the server's limits. A far end that will not tell them is no obstacle,
 * but one that cannot be reached is. */
static json_t *ask_hosts(struct run *run)
{
    json_t *options = json_array();
    if (plan_sets(run->plan, "iperf3") || plan_sets(run->plan, "iperf2")) {
        text_add(&run->forecast.warnings, "An iperf server does not report its limits.\n");
        return options;
    }
    json_t *all = plan_point_options(run->plan, 0, false);
    json_each (i, option, all)
        if (option_find(&settings_table, json_text_at(option, "0")))
            json_array_append(options, option);
    json_decref(all);
    json_t *hosts = measure_everywhere(run, "host", options, &(struct failure){0});
    json_each (i, host, hosts) {
        const char *code = record_text(host, KEY_ERROR_CODE);
        const char *message = record_text(host, KEY_ERROR_MESSAGE);
        enum cause cause = cause_from_code(code);
        bool may_go_on = cause == CAUSE_NOT_SONDED || cause == CAUSE_DECLINED ||
                         cause == CAUSE_VERSION || cause == CAUSE_UNSUPPORTED ||
                         (cause != CAUSE_CANCELLED && !run->plan->subject->knob);
        if (code && may_go_on)
            text_add(&run->forecast.warnings, "The far end's limits are not known: %s\n", message);
        else if (code)
            failure_set(&run->sweep->frame.failure, cause ? cause : CAUSE_FAR_END, "%s", message);
    }
    return hosts;
}

static bool prepare(struct run *run)
{
    struct sweep *sweep = run->sweep;
    struct failure *failure = &sweep->frame.failure;
    json_t *hosts = ask_hosts(run);
    run->is_ipv6 = hosts_use_ipv6(hosts);
    if (!has_failed(failure) && forecast_sweep(&run->forecast, &sweep->folder.results, hosts,
                                               nanos_to_seconds(sweep->options->rest), failure)) {
        struct text text = {0};
        describe_forecast(&text, &run->forecast, &sweep->folder.results);
        text_add(&text, sweep->options->dry_run ? "" : "\n");
        sweep_say(sweep, &text);
    }
    json_decref(hosts);
    return !has_failed(failure);
}

/* The values go through the environment, so that none is ever shell text. */
static void run_hook(const struct run *run, struct failure *failure)
{
    const struct grid *grid = &run->plan->grid;
    char settings[GRID_MAX_AXES][sizeof "SONDE_=" + 2 * (size_t)GRID_WORD_SIZE];
    const char *words[GRID_MAX_AXES + 5] = {"env"};
    for (size_t i = 0; i < grid->count; i++) {
        snprintf(settings[i], sizeof settings[i], "SONDE_%s=%s", grid->axes[i].name,
                 grid_value(grid, run->point, &grid->axes[i]));
        for (char *at = settings[i]; *at != '='; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        words[1 + i] = settings[i];
    }
    words[1 + grid->count] = "/bin/sh";
    words[2 + grid->count] = "-c";
    words[3 + grid->count] = run->sweep->options->before_cell;
    struct child_plan plan = {(char *const *)words, CHILD_NULL, CHILD_TO_STDERR, CHILD_TO_STDERR,
                              .may_prompt = true};
    struct child child;
    console_clear_progress();
    bool exited = child_start(&child, &plan, failure) &&
                  child_wait(&child, run->sweep->frame.deadline, signals_fd(), failure);
    child_end(&child);
    child.name = "--before-cell";
    if (exited)
        child_succeeded(&child, CAUSE_COMMAND, failure);
    child_free(&child);
}

static bool may_go_on(struct run *run)
{
    struct frame *frame = &run->sweep->frame;
    if (signals_caught())
        failure_set(&frame->failure, CAUSE_CANCELLED, "interrupted");
    else if (clock_monotonic() >= frame->deadline)
        failure_set(&frame->failure, CAUSE_TIMEOUT, "stopped at the --timeout");
    return !has_failed(&frame->failure) && !frame->output.error;
}

static void run_cell(struct run *run, size_t cell)
{
    struct sweep *sweep = run->sweep;
    run->point = cell % sweep->folder.results.points;
    run->cell_began = clock_monotonic();
    struct failure obstacle = {0};
    if (sweep->options->before_cell)
        run_hook(run, &obstacle);
    show_progress(run, SONDE_EVENT_NONE, NULL);
    poll_until(&(struct pollfd){.fd = signals_fd(), .events = POLLIN}, 1,
               MIN(clock_monotonic() + sweep->options->rest, sweep->frame.deadline));
    if (!may_go_on(run))
        return;

    const char *probe = run->plan->subject->probe;
    json_t *records = measure_everywhere(
        run, probe, plan_point_options(run->plan, run->point, run->is_ipv6), &obstacle);
    json_t *record = json_array_size(run->plan->pairs) && !has_failed(&obstacle)
                         ? join_pairs(probe, records)
                         : json_incref(json_array_get(records, 0));
    json_decref(records);
    if (!record) {
        failure_set_errno(&sweep->frame.failure, "cannot run the probe");
        return;
    }
    record_mark_cell(record, run->plan, cell);
    folder_append(&sweep->folder, record, &sweep->frame.failure);
    sweep_emit(sweep, record);
    struct text line = {0};
    describe_cell(&line, &sweep->folder.results, record);
    sweep_say(sweep, &line);
    if (record_status(record) != SONDE_OK)
        run->last_failure = record_status(record);
    json_decref(record);
    run->done++;
}

/* Each repeat is a shuffled pass of its own, so that a point's repeats lie far apart and a sweep
 * that is cut short still covers the grid. */
static void run_cells(struct run *run)
{
    const struct results *results = &run->sweep->folder.results;
    size_t *order = calloc(results->points, sizeof *order);
    if (!order) {
        failure_set_errno(&run->sweep->frame.failure, "cannot start");
        return;
    }
    run->began = clock_monotonic();
    for (size_t repeat = 0; repeat < run->plan->repeat; repeat++) {
        grid_shuffle(order, results->points, (uint64_t)clock_wall());
        for (size_t i = 0; i < results->points; i++) {
            size_t cell = repeat * results->points + order[i];
            if (results->cells[cell].state != CELL_MEASURED && may_go_on(run))
                run_cell(run, cell);
        }
    }
    free(order);
}

sonde_status sweep_run(struct sweep *sweep)
{
    struct run run = {sweep, .plan = &sweep->folder.plan};
    struct failure *failure = &sweep->frame.failure;
    const struct results *results = &sweep->folder.results;
    bool is_dry = sweep->options->dry_run;
    bool is_complete = results_count(results, CELL_MEASURED) == plan_cells(run.plan);
    if (((is_complete && !is_dry) || prepare(&run)) && !is_dry &&
        folder_begin(&sweep->folder, failure))
        run_cells(&run);
    free(text_finish(&run.forecast.warnings));

    size_t measured = results_count(results, CELL_MEASURED);
    if (has_failed(failure))
        return cause_status(failure->cause);
    if (is_dry || measured == plan_cells(run.plan))
        return SONDE_OK;
    return measured || !run.last_failure ? SONDE_PARTIAL : run.last_failure;
}
